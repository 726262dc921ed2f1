#pragma once

#include <string>
#include <variant>

#include "kernels/adamw.h"
#include "kernels/attention_softmax.h"
#include "kernels/bias_gelu.h"
#include "kernels/column_sum.h"
#include "kernels/dropout.h"
#include "kernels/embedding.h"
#include "kernels/fill.h"
#include "kernels/layer_norm.h"
#include "kernels/log_softmax.h"
#include "kernels/matmul.h"

namespace stepscope::runtime {

// All that a backend must be able to run.
template <typename T>
using Operation =
    std::variant<Initialize<T>, Clear<T>, Embedding<T>, EmbeddingBackward<T>, Dropout<T>, Matmul<T>,
                 ColumnSum<T>, AttentionSoftmax<T>, AttentionSoftmaxBackward<T>, LayerNorm<T>,
                 LayerNormBackward<T>, BiasGelu<T>, BiasGeluBackward<T>, CrossEntropy<T>, AdamW<T>>;

// "[bytes=B]", or "[flops=F mnk=MxNxK]" for a product: the least that the operation must move or
// compute, however a backend runs it.
template <typename T>
std::string cost_annotation(const Operation<T>& operation);

}  // namespace stepscope::runtime
