#include "tracer/emulator/tool/spin_waits.h"

// Returns whether the block writes any of these bytes of the registers.
static Bool writes(const IRSB* block, Int offset, Int bytes) {
  for (Int nth = 0; nth < block->stmts_used; ++nth) {
    const IRStmt* const statement = block->stmts[nth];
    if (statement->tag != Ist_Put) continue;
    const Int first = statement->Ist.Put.offset;
    const Int size = sizeofIRType(typeOfIRExpr(block->tyenv, statement->Ist.Put.data));
    if (first < offset + bytes && offset < first + size) return True;
  }
  return False;
}

// Valgrind has removed each read of a register that follows a write, so a read that is left gets
// the value of the iteration before.
static Bool makes_progress(const IRSB* block, const IRStmt* statement) {
  switch (statement->tag) {
    case Ist_WrTmp: {
      const IRExpr* const value = statement->Ist.WrTmp.data;
      return value->tag == Iex_Get &&
             writes(block, value->Iex.Get.offset, sizeofIRType(value->Iex.Get.ty));
    }
    case Ist_CAS:
      // gcc's fence is a locked `or` of 0, which stores what it has loaded.
      return !eqIRAtom(statement->Ist.CAS.details->dataLo, statement->Ist.CAS.details->expdLo);
    case Ist_Store:
    case Ist_StoreG:
    case Ist_PutI:
    case Ist_Dirty:
      return True;
    default:
      return False;
  }
}

Bool yield_if_spinning(IRSB* block, Addr start) {
  IRJumpKind* back = NULL;
  for (Int nth = 0; nth < block->stmts_used; ++nth) {
    IRStmt* const statement = block->stmts[nth];
    // An exit within an instruction only repeats that instruction.
    if (statement->tag == Ist_IMark) back = NULL;
    if (statement->tag == Ist_Exit && statement->Ist.Exit.dst->Ico.U64 == start) {
      back = &statement->Ist.Exit.jk;
    }
  }
  if (block->next->tag == Iex_Const && block->next->Iex.Const.con->Ico.U64 == start) {
    back = &block->jumpkind;
  }
  if (back == NULL || *back != Ijk_Boring) return False;
  for (Int nth = 0; nth < block->stmts_used; ++nth) {
    if (makes_progress(block, block->stmts[nth])) return False;
  }
  *back = Ijk_Yield;
  return True;
}
