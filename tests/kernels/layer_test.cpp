#include "kernels/adamw.h"
#include "kernels/bias_gelu.h"
#include "kernels/column_sum.h"
#include "kernels/cublas.h"
#include "kernels/dropout.h"
#include "kernels/embedding.h"
#include "kernels/fill.h"
#include "kernels/layer_norm.h"
#include "twin.h"

namespace stepscope::runtime {
namespace {

// The tallest makes the resident blocks of the backward layer norm take several turns.
constexpr Size kMatrixSizes[] = {{1, 8}, {5, 7}, {67, 64}, {33, 1001}, {70, 768}, {2501, 1024}};

void check_layer_norm(Size size, bool with_residual, double mean) {
  SCOPED_TRACE(size.label() << ", residual " << with_residual << ", mean " << mean);
  Twin<Bf16> values(random_values(size.count(), 3, with_residual ? 0 : mean));
  Twin<Bf16> residual(random_values(size.count(), 3, mean));
  Twin<float> bias(random_values(size.columns));
  Twin<float> gain(random_values(size.columns, 0.3, 1));
  Twin<float> shift(random_values(size.columns));
  Twin<Bf16> output(poison(size.count()));
  Twin<float> means(poison(size.rows));
  Twin<float> inverse_deviations(poison(size.rows));
  TwinDropout dropout;
  const auto forward = [&]<typename Side>(Side side) {
    return LayerNorm<On<Side, Bf16>>{
        values(side), gain(side),   shift(side),
        output(side), means(side),  inverse_deviations(side),
        size.rows,    size.columns, with_residual ? residual(side) : nullptr,
        bias(side),   dropout(side)};
  };
  run_both(forward);
  EXPECT_TRUE(values.matches());
  EXPECT_TRUE(output.matches(1e-4));
  EXPECT_TRUE(means.matches());
  EXPECT_TRUE(inverse_deviations.matches());

  values.adopt_device_values();
  means.adopt_device_values();
  Twin<Bf16> gradient(random_values(size.count()));
  Twin<Bf16> branch_gradient(poison(size.count()));
  Twin<float> gain_gradient(random_values(size.columns));
  Twin<float> shift_gradient(random_values(size.columns));
  Twin<float> bias_gradient(random_values(size.columns));
  run_both([&]<typename Side>(Side side) {
    return LayerNormBackward<On<Side, Bf16>>{forward(side),       gradient(side),
                                             gain_gradient(side), shift_gradient(side),
                                             bias_gradient(side), branch_gradient(side)};
  });
  EXPECT_TRUE(gradient.matches(1e-4));
  EXPECT_TRUE(gain_gradient.matches(1e-4));
  EXPECT_TRUE(shift_gradient.matches(1e-4));
  EXPECT_TRUE(bias_gradient.matches(1e-4));
  EXPECT_TRUE(!with_residual || branch_gradient.matches(1e-4));
}

TEST_F(KernelTest, LayerNormBothWays) {
  for (const Size size : kMatrixSizes) {
    check_layer_norm(size, true, 0);
    if (size.rows > 100) continue;
    check_layer_norm(size, false, 0);
    check_layer_norm(size, true, 200);
    check_layer_norm(size, false, 200);
  }
}

TEST_F(KernelTest, BiasGeluBothWays) {
  for (const Size size : {Size{1, 8}, Size{5, 7}, Size{33, 1001}, Size{70, 4096}}) {
    for (const double deviation : {2.0, 1e6}) {
      SCOPED_TRACE(size.label() << ", deviation " << deviation);
      Twin<Bf16> input(random_values(size.count(), deviation));
      Twin<float> bias(random_values(size.columns));
      Twin<Bf16> output(poison(size.count()));
      Twin<Bf16> gradient(random_values(size.count()));
      Twin<float> bias_gradient(random_values(size.columns));
      const auto forward = [&]<typename Side>(Side side) {
        return BiasGelu<On<Side, Bf16>>{input(side), bias(side), output(side), size.rows,
                                        size.columns};
      };
      run_both(forward);
      run_both([&]<typename Side>(Side side) {
        return BiasGeluBackward<On<Side, Bf16>>{forward(side), gradient(side), bias_gradient(side)};
      });
      EXPECT_TRUE(output.matches());
      EXPECT_TRUE(gradient.matches());
      EXPECT_TRUE(bias_gradient.matches());
    }
  }
}

TEST_F(KernelTest, ColumnSumAndDropout) {
  for (const Size size : kMatrixSizes) {
    SCOPED_TRACE(size.label());
    Twin<Bf16> values(random_values(size.count()));
    Twin<float> totals(random_values(size.columns));
    TwinDropout dropout;
    run_both([&]<typename Side>(Side side) {
      return ColumnSum<On<Side, Bf16>>{values(side), totals(side), size.rows, size.columns};
    });
    run_both([&]<typename Side>(Side side) {
      return Dropout<On<Side, Bf16>>{values(side), size.rows, size.columns, dropout(side)};
    });
    EXPECT_TRUE(totals.matches());
    EXPECT_TRUE(values.matches());
  }
}

TEST_F(KernelTest, EmbeddingBothWays) {
  constexpr int kTableRows = 11;
  for (const Size size : {Size{5, 7}, Size{67, 64}, Size{33, 1001}}) {
    SCOPED_TRACE(size.label());
    // Three tables in one array, with ids that change after 1, 4 and 7 rows.
    const size_t table_size = static_cast<size_t>(kTableRows) * size.columns;
    std::vector<int32_t> chosen;
    for (int table = 0; table < kEmbeddingTables; ++table) {
      for (int row = 0; row < size.rows; ++row)
        chosen.push_back(row / (3 * table + 1) % kTableRows);
    }
    Shared<int32_t> ids(chosen);
    Twin<Bf16> tables(random_values(kEmbeddingTables * table_size));
    Twin<float> table_gradients(random_values(kEmbeddingTables * table_size));
    Twin<Bf16> output(poison(size.count()));
    Twin<Bf16> gradient(random_values(size.count()));
    const auto backward = [&]<typename Side>(Side side) {
      EmbeddingBackward<On<Side, Bf16>> op{
          {.output = output(side), .rows = size.rows, .columns = size.columns}, gradient(side)};
      for (int table = 0; table < kEmbeddingTables; ++table) {
        op.forward.tables[table] = tables(side) + table * table_size;
        op.forward.ids[table] = ids(side) + table * size.rows;
        op.table_gradients[table] = table_gradients(side) + table * table_size;
      }
      return op;
    };
    run_both([&](auto side) { return backward(side).forward; });
    run_both(backward);
    EXPECT_TRUE(output.matches());
    EXPECT_TRUE(table_gradients.matches());
  }
}

TEST_F(KernelTest, InitializeThenAdamW) {
  for (const size_t count : {1, 1001, 4096}) {
    for (const double deviation : {1e-4, 1e6}) {
      SCOPED_TRACE(testing::Message() << count << " weights, deviation " << deviation);
      Twin<float> weights(poison(count));
      Twin<Bf16> working(poison(count));
      run_both([&]<typename Side>(Side side) {
        return Initialize<On<Side, Bf16>>{weights(side),   working(side), count, 0.5F, 2,
                                          derive_key(5, 6)};
      });
      EXPECT_TRUE(weights.matches(1e-6));
      EXPECT_TRUE(working.matches());

      Twin<float> means{std::vector<double>(count)};
      Twin<float> squares{std::vector<double>(count)};
      Shared state(std::vector{
          StepState{.learning_rate = 0.1F, .mean_correction = 5, .square_correction = 500}});
      for (int step = 0; step < 3; ++step) {
        Twin<float> gradients(random_values(count, deviation));
        run_both([&]<typename Side>(Side side) {
          return AdamW<On<Side, Bf16>>{weights(side), gradients(side), means(side), squares(side),
                                       working(side), count,           0.01F,       state(side)};
        });
      }
      EXPECT_TRUE(weights.matches(1e-6));
      EXPECT_TRUE(means.matches(1e-6));
      EXPECT_TRUE(squares.matches(1e-6));
      EXPECT_TRUE(working.matches());
    }
  }
}

// With `flags`, bit 0 transposes the left matrix and bit 1 the right one.
void check_product(Cublas& cublas, int m, int n, int k, int flags) {
  SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k << ", flags " << flags);
  constexpr int kBatches = 3;
  const bool left_transposed = (flags & 1) != 0;
  const bool right_transposed = (flags & 2) != 0;
  Twin<Bf16> left(random_values(kBatches * m * k));
  Twin<Bf16> right(random_values(kBatches * k * n));
  Twin<Bf16> output(poison(kBatches * m * n));
  Twin<float> wide_output(poison(kBatches * m * n));
  for (const bool wide : {false, true}) {
    const auto build = [&]<typename Side>(Side side) {
      return Matmul<On<Side, Bf16>>{
          .left = {left(side), left_transposed ? m : k, m * k, left_transposed},
          .right = {right(side), right_transposed ? k : n, k * n, right_transposed},
          .output = {output(side), n, m * n},
          .m = m,
          .n = n,
          .k = k,
          .batches = kBatches,
          .wide_output = wide ? wide_output(side) : nullptr};
    };
    compute(build(OnHost{}));
    cublas.launch(build(OnDevice{}), nullptr);
  }
  EXPECT_TRUE(output.matches());
  EXPECT_TRUE(wide_output.matches());
}

TEST_F(KernelTest, ProductsInEveryLayout) {
  Cublas cublas;
  for (int flags = 0; flags < 4; ++flags) {
    check_product(cublas, 5, 7, 9, flags);
    check_product(cublas, 32, 48, 64, flags);
  }
}

}  // namespace
}  // namespace stepscope::runtime
