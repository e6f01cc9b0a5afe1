#include "unwind/cpu/disassembler.h"

#include "base/alloc.h"

const cs_insn *disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                           uint64_t address)
{
    if (!disassembler->result) {
        if (cs_open(disassembler->cpu, disassembler->mode, &disassembler->handle) != CS_ERR_OK)
            return NULL;
        cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
        disassembler->result = allocated(cs_malloc(disassembler->handle));
    }
    if (!cs_disasm_iter(disassembler->handle, &bytes, &size, &address, disassembler->result))
        return NULL;
    return disassembler->result;
}
