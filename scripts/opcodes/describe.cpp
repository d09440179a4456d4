// Prints what LLVM's tables say of each AMDGPU opcode on one GPU, as a line of JSON. No LLVM tool shows these.

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

// The cycles for which it holds its busiest resource; 0 where that depends on the operands.
static unsigned issueCost(const MCSubtargetInfo &gpu, const MCInstrDesc &description) {
  const MCSchedClassDesc *timing = gpu.getSchedModel().getSchedClassDesc(description.getSchedClass());
  unsigned cycles = 0;
  if (timing->isValid() && !timing->isVariant())
    for (auto *use = gpu.getWriteProcResBegin(timing); use != gpu.getWriteProcResEnd(timing); ++use)
      cycles = std::max<unsigned>(cycles, use->ReleaseAtCycle);
  return cycles;
}

int main(int, char **arguments) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  const MCInstrInfo *opcodes = target->createMCInstrInfo();
  const MCRegisterInfo *registers = target->createMCRegInfo(triple);
  const MCSubtargetInfo *gpu = target->createMCSubtargetInfo(triple, arguments[1], "");
  const MCAsmInfo *syntax = target->createMCAsmInfo(*registers, triple, MCTargetOptions());
  MCInstPrinter *printer = target->createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers);

  auto names = [&](ArrayRef<MCPhysReg> implicit) {
    json::Array list;
    for (MCPhysReg number : implicit)
      list.push_back(registers->getName(number));
    return list;
  };
  for (unsigned opcode = 0; opcode < opcodes->getNumOpcodes(); ++opcode) {
    const MCInstrDesc &description = opcodes->get(opcode);
    MCInst instruction;
    instruction.setOpcode(opcode);
    const char *mnemonic = printer->getMnemonic(instruction).first;
    json::Array operands;
    for (unsigned place = 0; place < description.getNumOperands(); ++place)
      operands.push_back(json::Object{{"is_register", description.operands()[place].RegClass >= 0},
                                      {"tied_to", description.getOperandConstraint(place, MCOI::TIED_TO)}});
    outs() << json::Value(json::Object{{"name", opcodes->getName(opcode)},
                                       {"mnemonic", mnemonic ? mnemonic : ""},
                                       {"is_pseudo", description.isPseudo()},
                                       {"results", description.getNumDefs()},
                                       {"operands", std::move(operands)},
                                       {"uses", names(description.implicit_uses())},
                                       {"defs", names(description.implicit_defs())},
                                       {"flags", description.TSFlags},
                                       {"issue_cost", issueCost(*gpu, description)}})
           << "\n";
  }
}
