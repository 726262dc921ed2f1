#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "analysis/kernels/device_limits.h"
#include "analysis/kernels/kernel_catalog.h"
#include "analysis/kernels/kernel_table.h"
#include "analysis/origin/range_name.h"
#include "model/names/kernel_name.h"
#include "support/paths.h"
#include "support/trace_builder.h"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace stepscope::test {
namespace {

TEST(KernelName, ToolsAgree) {
  const std::vector<std::vector<std::string>> spellings{
      {"void at::native::vectorized_elementwise_kernel<(int)4, at::native::FillFunctor<float>, "
       "std::array<char *, (unsigned long)1>>(int, T2, T3)",
       "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, "
       "std::array<char*, 1ul> >(int, at::native::FillFunctor<float>, std::array<char*, 1ul>)"},
      {"void <unnamed>::run<(bool)1, void ns::op<float>(const T1 &)::[lambda(float) (instance "
       "2)]>(T2)",
       "void (anonymous namespace)::run<true, ns::op<float>(float "
       "const&)::{lambda(float)#2}>(int)"},
      {"std::enable_if<!T7, void>::type internal::gemvx::kernel<int, (bool)0>(T2)",
       "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, false>(Params<float>)"},
      {"_Z7add_onePKfPfi", "_Z7add_onePKfPfi.kd", "add_one(const float *, float *, int)",
       "add_one"},
  };
  std::set<std::string> distinct;
  for (const std::vector<std::string>& names : spellings) {
    distinct.insert(canonical_kernel_name(names[0]));
    for (const std::string& name : names) {
      EXPECT_EQ(canonical_kernel_name(name), canonical_kernel_name(names[0]));
      EXPECT_EQ(short_kernel_name(name), short_kernel_name(names[0]));
    }
  }
  EXPECT_EQ(distinct.size(), spellings.size());
  EXPECT_NE(canonical_kernel_name("void f<(bool)1>(int)"),
            canonical_kernel_name("void f<false>(int)"));
}

struct KnownKernel {
  std::string name;
  std::string kernel_class;
  std::string short_name;  // Empty if it is the name itself.
  bool cast_or_copy = false;
};

TEST(KernelName, KnowsTheLibrariesAndCompilers) {
  const std::vector<KnownKernel> kernels{
      {"nvjet_sm90_tst_128x64_64x8_1x2_h_bz_NNT", "gemm"},
      {"void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_tn_align2>(T1::Params)",
       "gemm", "cutlass_80_tensorop_bf16_s16816gemm_relu_tn_align2"},
      {"Cijk_Alik_Bljk_BBS_BH_MT32x32x64_MI16x16x16x1_SN_1LDSB0", "gemm",
       "Cijk_Alik_Bljk_BBS_BH_MT32x32x64"},
      {"gemm_fusion_dot_12", "gemm"},
      {"main$async_dispatch_7_matmul_128x1024x30522_f16", "gemm"},
      {"triton_tem_fused_addmm_3", "gemm"},
      {"sm90_xmma_wgrad_indexed_implicit_gemm_bf16_execute_kernel__5x_cudnn", "convolution",
       "sm90_xmma_wgrad_indexed_implicit_gemm_bf16"},
      {"volta_scudnn_128x64_relu_small_nn_v1", "convolution"},
      {"cutlass_tensorop_f16_s16816dgrad_optimized_f16_128x128_32x3_nhwc", "convolution"},
      {"b_gemm_wgrad", "gemm"},
      {"b_gemm_dgrad", "gemm"},
      {"embed_grad_kernel", "embedding"},
      {"bias_add_grad", "elementwise"},
      {"igemm_fwd_gtcx3_nhwc_bf16", "convolution"},
      {"miopenSp3AsmConv_v30_3_1_gfx9_fp32_f2x3_stride1", "convolution"},
      {"void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128, cutlass::bfloat16_t>, true>(P)",
       "attention", "flash_fwd_kernel<bf16>"},
      {"fmha_cutlassF_f32_aligned_64x64_rf_sm80", "attention"},
      {"void attention_softmax<8>(Op)", "softmax", "attention_softmax"},
      {"triton_per_fused__softmax__to_copy_add_14", "softmax"},
      {"void cudnn::bn_fw_tr_1C11_singleread<float, 512>(cudnnTensorStruct)", "normalisation",
       "bn_fw_tr_1C11_singleread<f32>"},
      {"MIOpenBatchNormBwdSpatial", "normalisation"},
      {"void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, "
       "at::native::MeanOps<float>>>(T3)",
       "reduction", "MeanOps<f32> [reduce]"},
      {"input_reduce_fusion_10", "reduction"},
      {"block_all_reduce_sum", "reduction"},
      {"void at::native::elementwise_kernel<128, 4, "
       "at::native::gpu_kernel_impl_nocast<at::native::BinaryFunctor<"
       "c10::Half, c10::Half, c10::Half, at::native::binary_internal::MulFunctor<float> > "
       ">(int)::{lambda(int)#1}>(int)",
       "elementwise", "MulFunctor<f16> [strided]"},
      {"void "
       "at::native::unrolled_elementwise_kernel<at::native::direct_copy_kernel_cuda(at::"
       "TensorIteratorBase &)"
       "::[lambda(float) (instance 1)], at::native::memory::LoadWithCast<(int)1>>(int)",
       "elementwise", "direct_copy<f32> [unrolled]", true},
      {"void at::native::unrolled_elementwise_kernel<at::native::CUDAFunctor_add<float>, "
       "at::native::memory::LoadWithCast<2> >(int)",
       "elementwise", "CUDAFunctor_add<f32> [unrolled]"},
      {"triton_poi_fused__to_copy_view_3", "elementwise", "", true},
      {"triton_poi_fused__to_copy_add_29", "elementwise"},
      {"triton_poi_fused_mm_2", "elementwise"},
      {"loop_convert_fusion_2", "elementwise", "", true},
      {"cast_to_bf16", "elementwise", "", true},
      {"broadcast_rows", "elementwise"},
      {"split_embedding_backward_codegen_adagrad_unweighted_kernel", "embedding"},
      {"void "
       "at::native::multi_tensor_apply_kernel<at::native::FusedOptimizerTensorListMetadata<4>, "
       "at::native::FusedAdamMathFunctor<float, 4> >(int)",
       "optimizer", "FusedAdamMathFunctor<f32> [foreach]"},
      {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "collective",
       "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"},
      {"rccl_main_kernel", "collective"},
      {"Fan2(float *, int)", "other", "Fan2"},
      {"my kernel (v2)", "other"},
  };
  for (const KnownKernel& kernel : kernels) {
    SCOPED_TRACE(kernel.name);
    EXPECT_EQ(name_of(kernel_class_of(kernel.name)), kernel.kernel_class);
    EXPECT_EQ(short_kernel_name(kernel.name),
              kernel.short_name.empty() ? kernel.name : kernel.short_name);
    EXPECT_EQ(is_cast_or_copy(kernel.name), kernel.cast_or_copy);
  }
}

TEST(KernelName, TheFunctionCountsBeforeItsWrapperAndItsNamespace) {
  for (const auto& [name, kernel_class] : std::vector<std::pair<std::string, std::string>>{
           {"void vllm::moe::moe_align_block_size_kernel<int>(int*)", "reduction"},
           {"void vllm::reshape_and_cache_flash_kernel<float>(float*)", "elementwise"},
           {"void flashinfer::sampling::TopKTopPSamplingFromProbKernel<1024u>(float*)",
            "reduction"},
           {"void deep_ep::intranode::dispatch<8, 768>(int4*)", "collective"},
           {"void transformer_engine::normalization::ln_fwd_tuned_kernel<int>(int)",
            "normalisation"},
           {"void deep_gemm::sm90_fp8_gemm_1d2d_impl<0u, 4096u>(float*)", "gemm"},
           {"void my_library::dispatch<8>(int*)", "other"}}) {
    EXPECT_EQ(name_of(kernel_class_of(name)), kernel_class) << name;
  }
}

TEST(KernelName, ThePublicListIsClassedRight) {
  std::ifstream table(shared_path("traces/kernel-names.tsv"));
  std::string kernel_class;
  std::string name;
  ASSERT_TRUE(std::getline(table, name));
  while (std::getline(table, kernel_class, '\t') && std::getline(table, name))
    EXPECT_EQ(name_of(kernel_class_of(name)), kernel_class) << name;
}

TEST(KernelName, AnyTextGetsAName) {
  const std::vector<std::string> pieces{
      "<", ">",  "(", ")", "::",  "void ", "[",        "]",     "lambda", "bool", "1",
      "f", "_Z", "N", "I", "NS_", " ",     "instance", "const", "é",      "{",    "Kernel"};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string name;
    for (size_t count = random() % 12; count > 0; --count) name += pieces[random() % pieces.size()];
    EXPECT_FALSE(short_kernel_name(name).empty()) << name;
    EXPECT_FALSE(name_of(kernel_class_of(name)).empty());
  }
}

TEST(RangeName, TakesOnlyAWellFormedAnnotation) {
  const RangeName name = parse_range_name("decoder [flops=2e9 mnk=128x30522x1024]");
  EXPECT_EQ(name.label, "decoder");
  EXPECT_EQ(name.flops, 2e9);
  EXPECT_EQ(name.mnk, (std::array<int64_t, 3>{128, 30522, 1024}));
  EXPECT_FALSE(name.bytes);
  for (const std::string_view text :
       {"layer [3]", "a [bytes=-1]", "a [bytes=nan]", "a [mnk=1x2]", "a [bytes=1 b]"}) {
    EXPECT_EQ(parse_range_name(text).label, text);
  }
}

TEST(Distribution, GivesOrderStatistics) {
  std::vector<int64_t> values;
  for (int64_t value = 200; value > 0; value -= 2) values.push_back(value);
  const Distribution spread = *distribution_of(values);
  EXPECT_EQ(std::tie(spread.min, spread.median, spread.p95, spread.max),
            std::tuple(2, 101, 190, 200));
  EXPECT_FALSE(distribution_of({}));
}

std::optional<Occupancy> occupancy_on(const Device& device, int threads, int registers,
                                      int shared_bytes = 0) {
  return occupancy_of({.grid = {1, 1, 1},
                       .block = {threads, 1, 1},
                       .registers = registers,
                       .static_shared_bytes = 0,
                       .dynamic_shared_bytes = shared_bytes},
                      device);
}

TEST(Occupancy, NamesItsLimit) {
  const Device h100 = TraceBuilder().trace.devices[0];
  EXPECT_EQ(occupancy_on(h100, 128, 50)->fraction, 36.0 / 64);
  EXPECT_EQ(occupancy_on(h100, 128, 87)->fraction, 20.0 / 64);
  EXPECT_EQ(occupancy_on(h100, 256, 87)->registers_for_next_block, 80);
  EXPECT_EQ(occupancy_on(h100, 512, 87)->registers_for_next_block, 64);
  EXPECT_EQ(occupancy_on(h100, 256, 32)->limit, OccupancyLimit::kNone);
  EXPECT_EQ(occupancy_on(h100, 32, 32)->limit, OccupancyLimit::kBlockSize);
  EXPECT_EQ(occupancy_on(h100, 128, 32, 100'000)->blocks_per_sm, 2);
  EXPECT_EQ(occupancy_on(h100, 128, 32, 100'000)->limit, OccupancyLimit::kSharedMemory);
}

TEST(Occupancy, IsUnknownRatherThanWrong) {
  const Device bare_a100{.compute_major = 8};
  EXPECT_EQ(occupancy_on(bare_a100, 256, 87)->fraction, 0.25);
  EXPECT_FALSE(occupancy_on(bare_a100, 1024, 87));
  EXPECT_FALSE(occupancy_on(bare_a100, 256, kUnknown));
  EXPECT_FALSE(occupancy_on(bare_a100, 0, 32));
  EXPECT_FALSE(occupancy_on({.compute_major = 9, .compute_minor = 4, .warp_size = 64}, 256, 32));
  EXPECT_FALSE(occupancy_on({.compute_major = 42}, 256, 32));
}

TEST(Occupancy, MatchesTheToolkitsCalculator) {
#if __has_include(<cuda_occupancy.h>)
  std::mt19937 random(2);
  for (const int capability : {70, 75, 80, 86, 89, 90}) {
    const Device device{.compute_major = capability / 10, .compute_minor = capability % 10};
    const SmLimits sm = *sm_limits_of(device);
    cudaOccDeviceProp properties;
    properties.computeMajor = device.compute_major;
    properties.computeMinor = device.compute_minor;
    properties.maxThreadsPerBlock = 1024;
    properties.maxThreadsPerMultiprocessor = static_cast<int>(sm.warps) * 32;
    properties.regsPerBlock = properties.regsPerMultiprocessor = 65536;
    properties.warpSize = 32;
    properties.numSms = 1;
    properties.sharedMemPerBlock = 48 << 10;
    properties.sharedMemPerMultiprocessor = sm.shared_bytes;
    properties.reservedSharedMemPerBlock = sm.reserved_shared_bytes;
    properties.sharedMemPerBlockOptin = sm.shared_bytes - sm.reserved_shared_bytes;
    for (int round = 0; round < 2000; ++round) {
      const int threads = 1 + static_cast<int>(random() % 1024);
      const int shared_bytes = round % 2 == 0 ? 0 : static_cast<int>(random() % 120'000);
      cudaOccFuncAttributes function;
      function.maxThreadsPerBlock = 1024;
      function.numRegs = 8 + static_cast<int>(random() % 248);
      function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      function.maxDynamicSharedSizeBytes = properties.sharedMemPerBlockOptin;
      const cudaOccDeviceState state;
      cudaOccResult theirs{};
      ASSERT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &properties, &function, &state,
                                                        threads, shared_bytes),
                CUDA_OCC_SUCCESS);
      ASSERT_EQ(occupancy_on(device, threads, function.numRegs, shared_bytes)
                    .value_or(Occupancy{})
                    .blocks_per_sm,
                theirs.activeBlocksPerMultiprocessor)
          << capability << " " << threads << " " << function.numRegs << " " << shared_bytes;
    }
  }
#else
  GTEST_SKIP() << "built without the CUDA toolkit";
#endif
}

TEST(DevicePeaks, FollowFromTheArchitectureWhereTheNameIsUnknown) {
  const DevicePeaks known = peaks_of({.name = "NVIDIA A100-SXM4-40GB"});
  const DevicePeaks derived = peaks_of(
      {.name = "NVIDIA PG509-210", .compute_major = 8, .sm_count = 108, .clock_khz = 1'410'000});
  EXPECT_NEAR(derived.half_flops_per_s / known.half_flops_per_s, 1, 0.01);
  EXPECT_NEAR(derived.float_flops_per_s / known.float_flops_per_s, 1, 0.01);
  EXPECT_EQ(peaks_of({.name = "NVIDIA GeForce RTX 4090 Laptop GPU"}).bytes_per_s, 0);
  for (const char* name :
       {"NVIDIA H800", "NVIDIA H20", "NVIDIA A800-SXM4-80GB", "NVIDIA A10G", "NVIDIA L40",
        "NVIDIA B300 SXM6 AC", "AMD Instinct MI325X", "NVIDIA GeForce RTX 4090"}) {
    EXPECT_GT(peaks_of({.name = name}).half_flops_per_s, 0) << name;
  }
}

TEST(DevicePeaks, MatchWholeModelNames) {
  EXPECT_EQ(peaks_of({.name = "NVIDIA H200"}).bytes_per_s, 4.8e12);
  EXPECT_EQ(peaks_of({.name = "NVIDIA GH200 480GB"}).bytes_per_s, 4e12);
  EXPECT_EQ(peaks_of({.name = "NVIDIA A100-SXM4-40GB"}).bytes_per_s, 1.555e12);
  EXPECT_EQ(peaks_of({.name = "NVIDIA RTX A1000"}).bytes_per_s, 0);
  EXPECT_EQ(peaks_of({.name = "NVIDIA H200", .memory_bytes_per_s = 5}).bytes_per_s, 5);
}

}  // namespace
}  // namespace stepscope::test
