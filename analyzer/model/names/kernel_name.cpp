#include "model/names/kernel_name.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "model/names/name_tokens.h"

namespace stepscope {
namespace {

using Words = std::initializer_list<std::string_view>;

struct NumberType {
  std::string_view spelling;
  std::string_view label;
  int bytes;
};

constexpr auto kNumberTypes = std::to_array<NumberType>({
    {"float", "f32", 4},
    {"double", "f64", 8},
    {"BFloat16", "bf16", 2},
    {"__nv_bfloat16", "bf16", 2},
    {"__hip_bfloat16", "bf16", 2},
    {"bfloat16_t", "bf16", 2},
    {"Half", "f16", 2},
    {"__half", "f16", 2},
    {"half_t", "f16", 2},
    {"_Float16", "f16", 2},
    {"Bf16", "bf16", 2},
    {"Float8_e4m3fn", "f8", 1},
    {"__nv_fp8_e4m3", "f8", 1},
    {"long", "i64", 8},
    {"int", "i32", 4},
    {"bool", "bool", 1},
});

const NumberType* number_type(std::string_view token) {
  const auto* type = std::ranges::find(kNumberTypes, token, &NumberType::spelling);
  return type == kNumberTypes.end() ? nullptr : type;
}

bool mentions(std::string_view text, Words parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool equals_any(std::string_view text, Words words) {
  return std::ranges::find(words, text) != words.end();
}

std::string_view without_suffix(std::string_view text, Words suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (text.size() > suffix.size() && text.ends_with(suffix)) {
      return text.substr(0, text.size() - suffix.size());
    }
  }
  return text;
}

// The parts of `scope::function<arguments>`.
struct NameParts {
  explicit NameParts(std::string_view name) : tokens(name_tokens(name)) {
    const auto open = std::ranges::find(tokens, "<");
    arguments = {open, tokens.end()};
    for (const std::string& token : std::span(tokens.begin(), open)) {
      if (token == "{") break;
      if (tokens.size() > 1 && !is_word(token)) continue;
      scope = function;
      function = token;
    }
  }
  NameParts(const NameParts&) = delete;
  NameParts& operator=(const NameParts&) = delete;

  std::vector<std::string> tokens;
  std::span<const std::string> arguments;
  std::string_view scope;
  std::string_view function;
};

// Index types are integers, so a floating-point type says more wherever it stands.
const NumberType* data_type_of(std::span<const std::string> arguments, bool integers_too) {
  const NumberType* first = nullptr;
  for (size_t at = 1; at < arguments.size(); ++at) {
    const NumberType* type = number_type(arguments[at]);
    if (!type || arguments[at - 1] == "unsigned") continue;
    if (type->label.find('f') != std::string_view::npos) return type;
    if (!first && integers_too) first = type;
  }
  return first;
}

// Whether a template argument only wraps or configures the operation.
bool is_scaffolding(std::string_view word) {
  return (word[0] >= '0' && word[0] <= '9') || word.size() < 3 || number_type(word) ||
         equals_any(word, {"true", "false", "unsigned", "signed", "char", "short", "void", "lambda",
                           "operator", "array", "Array", "ReduceOp", "Var", "complex", "tuple"}) ||
         word.starts_with("gpu_") || word.starts_with("enable_") ||
         word.starts_with("_cuda_scatter_gather") || word.starts_with("float") ||
         word.starts_with("__") || word.ends_with("_t") ||
         mentions(word, {"UnaryFunctor", "BinaryFunctor", "OpFunctor", "OpScalar", "OpList",
                         "Metadata", "OpaqueType", "OffsetCalculator", "WithCast", "WithoutCast"});
}

bool is_configuration(std::string_view word) {
  return mentions(word,
                  {"raits", "olicy", "Param", "Config", "Tensor", "Iterator", "State", "Dispatch",
                   "Shape", "cublas", "cudnn", "Type", "Layout", "param", "Gridwise"});
}

// The first argument that names something of its own.
std::string_view operation_of(std::span<const std::string> arguments) {
  for (size_t at = 0; at < arguments.size(); ++at) {
    const bool is_namespace = at + 2 < arguments.size() && arguments[at + 1] == "::" &&
                              is_word(arguments[at + 2]) && arguments[at + 2] != "operator";
    if (is_word(arguments[at]) && !is_namespace && !is_scaffolding(arguments[at])) {
      return arguments[at];
    }
  }
  return {};
}

// Empty unless the function is a loop around whatever it is given.
std::string_view loop_kind_of(const NameParts& parts) {
  const std::string_view function = parts.function;
  if (function == "vectorized_elementwise_kernel") return "vectorized";
  if (function.starts_with("unrolled_elementwise_kernel")) return "unrolled";
  if (function.starts_with("elementwise_kernel")) return "strided";
  if (function.starts_with("distribution_elementwise")) return "random";
  if (function == "multi_tensor_apply_kernel") return "foreach";
  if (function.starts_with("_scatter_gather")) return "scatter_gather";
  if (function == "reduce_kernel" || mentions(function, {"elementwise_kernel"}) ||
      std::ranges::find(parts.arguments, "lambda") != parts.arguments.end()) {
    return without_suffix(function, {"_elementwise_kernel", "_kernel"});
  }
  return {};
}

std::string with_arguments(std::string_view function, Words arguments) {
  std::string list;
  for (const std::string_view argument : arguments) {
    if (!argument.empty()) list += (list.empty() ? "" : ", ") + std::string(argument);
  }
  return std::string(function) + (list.empty() ? "" : "<" + list + ">");
}

// Tensile appends a hundred tuning parameters; the macro tile tells its kernels apart well enough.
std::string_view without_tuning(std::string_view name) {
  const size_t tile = name.starts_with("Cijk_") ? name.find("_MT") : std::string_view::npos;
  if (tile != std::string_view::npos) return name.substr(0, name.find('_', tile + 1));
  return mentions(name, {"_xmma_"}) ? name.substr(0, name.find("_execute_")) : name;
}

}  // namespace

std::string canonical_kernel_name(std::string_view name) {
  return join_tokens(name_tokens(name));
}

std::string kernel_function_name(std::string_view name) {
  return std::string(NameParts(name).function);
}

std::string short_kernel_name(std::string_view name) {
  const NameParts parts(name);
  if (parts.function.empty()) return "(unnamed)";
  const std::string_view operation = operation_of(parts.arguments);
  const std::string_view loop = operation.empty() ? "" : loop_kind_of(parts);
  const NumberType* type =
      data_type_of(parts.arguments, loop == "vectorized" || loop == "unrolled" ||
                                        loop == "strided" || loop == "reduce");
  const std::string_view type_label = type ? type->label : "";
  if (!loop.empty()) {
    const std::string_view functor = without_suffix(
        operation,
        {"_kernel_cuda", "_cuda_kernel", "_kernel_impl", "CUDAKernelImpl", "_cuda_out", "_kernel"});
    return with_arguments(functor, {type_label}) + " [" + std::string(loop) + "]";
  }
  if (equals_any(parts.function,
                 {"Kernel", "Kernel2", "device_kernel", "kentry", "kernel", "globalKernel"})) {
    if (!operation.empty() && !operation.starts_with("cublas")) {
      return with_arguments(operation, {type_label});
    }
    const std::string_view scope = parts.tokens[0] == "epilogue" ? "epilogue" : parts.scope;
    const std::string prefix = scope.empty() ? "" : std::string(scope) + "::";
    return with_arguments(prefix + std::string(parts.function), {type_label});
  }
  const std::string_view shown =
      is_configuration(operation) ? "" : without_suffix(operation, {"Epilogue"});
  return with_arguments(without_tuning(parts.function), {shown, type_label});
}

std::optional<int> element_bytes_in_name(std::string_view name) {
  const NameParts parts(name);
  if (const NumberType* type = data_type_of(parts.arguments, false)) return type->bytes;
  const std::string text = join_tokens(parts.tokens);
  if (mentions(text, {"e4m3", "e5m2", "_i8", "xi8", "nvjet_qq", "_qqt", "_qqh"})) return 1;
  if (mentions(text, {"f16", "fp16", "hgemm", "_h884", "_h1688", "_h16816", "_BBS_", "_HHS_",
                      "_tst_", "_hsh_", "_hss_", "_tss_"})) {
    return 2;
  }
  if (mentions(text, {"f64", "dgemm", "d884gemm"})) return 8;
  if (mentions(text, {"f32", "sgemm", "s1688gemm", "_SB_"})) return 4;
  return std::nullopt;
}

}  // namespace stepscope
