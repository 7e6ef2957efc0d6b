// Reads inline assembly for x86-64 and arm64.

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "compiler/lint/program/layouts.hpp"
#include "compiler/lint/program/model.hpp"
#include "compiler/lint/program/names.hpp"

namespace perdure::lint {
namespace {

class Assembly {
 public:
  explicit Assembly(const llvm::CallBase& call) : call_(call) {
    int argument = 0;
    for (const auto& operand : llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->ParseConstraints()) {
      if (operand.Type == llvm::InlineAsm::isClobber) continue;
      arguments_.push_back(operand.hasArg() ? argument : Step::none);
      if (operand.isIndirect && operand.Type == llvm::InlineAsm::isOutput) outputs_.push_back(argument);
      // An operand that is both read and written has its input listed apart.
      for (const std::string& code : operand.Codes) {
        if (std::size_t output = 0; llvm::to_integer(code, output) && output < arguments_.size()) {
          arguments_[output] = argument;
        }
      }
      if (operand.hasArg()) ++argument;
    }
  }

  std::optional<Model> read() {
    std::string text =
        llvm::StringRef(llvm::cast<llvm::InlineAsm>(call_.getCalledOperand())->getAsmString()).lower();
    std::replace(text.begin(), text.end(), '\n', ';');
    std::replace(text.begin(), text.end(), '\t', ' ');
    for (const llvm::StringRef statement : llvm::split(text, ';')) {
      if (!read_statement(statement.trim())) return std::nullopt;
    }
    return model_;
  }

 private:
  bool read_statement(llvm::StringRef statement) {
    const auto [mnemonic, operands] = statement.split(' ');
    // Old assemblers lack clwb and clflushopt, which are other instructions behind the prefix 0x66.
    const bool has_prefix = std::exchange(has_prefix_, mnemonic == ".byte" && operands.trim() == "0x66");
    if (mnemonic == ".byte" && operands.contains("0x0f") && operands.contains("0xae")) {
      if (!operands.ends_with("0xf8")) return add(Action::flush_line, operands);
      model_.push_back(fence_step(Fence::stores));
    } else if (is_among(mnemonic, "clwb clflushopt") ||
               (has_prefix && is_among(mnemonic, "xsaveopt clflush"))) {
      return add(Action::flush_line, operands);
    } else if (mnemonic == "clflush") {
      return add(Action::flush_line_and_wait, operands);
    } else if (mnemonic == "dc" || (mnemonic == "sys" && operands.contains("c7"))) {
      return !operands.contains("zva") && add(Action::flush_line, operands);
    } else if (is_among(mnemonic, "sfence mfence dsb dmb")) {
      model_.push_back(fence_step(mnemonic == "sfence" ? Fence::stores : Fence::general));
    } else if (mnemonic.starts_with("movnt") || mnemonic.starts_with("vmovnt")) {
      return add_stream(operands);
    } else if (mnemonic == "lock" || mnemonic.starts_with("xchg")) {
      model_.push_back(fence_step(Fence::implied));
      add_outputs();
    } else if (!is_among(mnemonic, ".byte pause nop lfence isb yield rdtsc rdtscp cpuid mrs pcommit") &&
               !mnemonic.empty() && !mnemonic.starts_with("prefetch")) {
      if (!outputs_.empty()) {
        add_outputs();
        return true;
      }
      return llvm::none_of(call_.args(), [](const llvm::Use& one) { return one->getType()->isPointerTy(); });
    }
    return true;
  }

  /// The argument behind the first `$N` in `operands`.
  [[nodiscard]] int argument_in(llvm::StringRef operands) const {
    llvm::StringRef rest = operands.split('$').second.ltrim('{');
    std::size_t operand = 0;
    return rest.consumeInteger(10, operand) || operand >= arguments_.size() ? Step::none
                                                                            : arguments_[operand];
  }

  bool add(Action action, llvm::StringRef operands) {
    if (call_.arg_empty()) return false;
    model_.push_back({action, std::max(argument_in(operands), 0)});
    return true;
  }

  bool add_stream(llvm::StringRef operands) {
    const auto [source, target] = operands.split(',');
    const int address = argument_in(target);
    const int value = argument_in(source);
    if (address == Step::none || value == Step::none) return false;
    model_.push_back(
        {Action::stream, address, Step::none, value,
         stored_size(*call_.getModule(), call_.getArgOperand(static_cast<unsigned>(value))->getType())});
    return true;
  }

  void add_outputs() {
    for (const int output : std::exchange(outputs_, {})) {
      model_.push_back(
          {Action::write_value, output, Step::none, Step::none,
           stored_size(*call_.getModule(), call_.getParamElementType(static_cast<unsigned>(output)))});
    }
  }

  const llvm::CallBase& call_;
  /// For each operand that the text can name.
  std::vector<int> arguments_;
  std::vector<int> outputs_;
  bool has_prefix_ = false;
  Model model_;
};

}  // namespace

std::optional<Model> assembly_model(const llvm::CallBase& call) { return Assembly(call).read(); }

}  // namespace perdure::lint
