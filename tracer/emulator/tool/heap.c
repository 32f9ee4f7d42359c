#include "tracer/emulator/tool/heap.h"

#include <libvex_guest_amd64.h>

// Maps memory that belongs to the program. Valgrind's core has it, but its headers for tools do
// not.
extern SysRes VG_(am_mmap_anon_float_client)(SizeT length, Int protection);

// Past this size, malloc goes on with mmap.
enum { kHeapBytes = 1 << 30, kDontNeed = 4 };

static Addr first, end;

void open_heap(void) {
  const SysRes mapped = VG_(am_mmap_anon_float_client)(kHeapBytes, VKI_PROT_READ | VKI_PROT_WRITE);
  if (!sr_isError(mapped)) first = end = sr_Res(mapped);
}

// Like Linux's, it returns the new end, or the old one if the request is refused.
static ULong move_end(ULong wanted) {
  if (wanted < first || wanted > first + kHeapBytes) return end;
  if (wanted < end) {
    const Addr kept = VG_PGROUNDUP(wanted);
    system_call(__NR_madvise, (long)kept, (long)(VG_PGROUNDUP(end) - kept), kDontNeed, 0, 0);
  }
  return end = wanted;
}

void serve_heap(IRSB* block) {
  if (first == 0 || block->jumpkind != Ijk_Sys_syscall || block->next->tag != Iex_Const) return;
  const Int rax = offsetof(VexGuestAMD64State, guest_RAX);
  IRExpr* const number = named(block, IRExpr_Get(rax, Ity_I64));
  IRExpr* const wanted = named(block, IRExpr_Get(offsetof(VexGuestAMD64State, guest_RDI), Ity_I64));
  IRExpr* const is_brk =
      named(block, IRExpr_Binop(Iop_CmpEQ64, number, IRExpr_Const(IRConst_U64(__NR_brk))));
  const IRTemp result = newIRTemp(block->tyenv, Ity_I64);
  IRDirty* const call =
      unsafeIRDirty_1_N(result, 0, "brk", VG_(fnptr_to_fnentry)(move_end), mkIRExprVec_1(wanted));
  call->guard = is_brk;
  addStmtToIRSB(block, IRStmt_Dirty(call));
  IRExpr* const answer = named(block, IRExpr_ITE(is_brk, IRExpr_RdTmp(result), number));
  addStmtToIRSB(block, IRStmt_Put(rax, answer));
  addStmtToIRSB(block, IRStmt_Exit(is_brk, Ijk_Boring, block->next->Iex.Const.con, block->offsIP));
}
