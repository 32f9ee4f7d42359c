#include "tracer/emulator/tool/blocks.h"

#include "tracer/emulator/tool/fused.h"
#include "tracer/emulator/tool/stream.h"

enum { kKeyShift = 32 };

// An address, as a temporary plus a constant.
struct Sum {
  IRTemp base;
  ULong offset;
};

struct Draft {
  IRSB* out;
  IRExpr* record;
  struct BlockHeader header;
  struct TracedAccess accesses[kMostAccesses];
  uint16_t instruction;
  struct Sum last_end;  // where the last access ends
};

static uint64_t next_block;

static IRExpr* number(ULong value) { return IRExpr_Const(IRConst_U64(value)); }

static IRExpr* load_cursor(IRSB* out) {
  return named(out, IRExpr_Load(Iend_LE, Ity_I64, number((Addr)&cursor)));
}

static IRExpr* word_of_record(const struct Draft* draft, ULong nth) {
  return named(draft->out, IRExpr_Binop(Iop_Add64, draft->record, number(nth * sizeof(uint64_t))));
}

static void reserve_record(struct Draft* draft) {
  IRSB* const out = draft->out;
  IRExpr* const bit =
      named(out, IRExpr_Binop(Iop_And64, load_cursor(out), number(kFullChunkBytes)));
  IRDirty* const call =
      unsafeIRDirty_0_N(0, "drain", VG_(fnptr_to_fnentry)(drain), mkIRExprVec_0());
  call->guard = named(out, IRExpr_Binop(Iop_CmpNE64, bit, number(0)));
  addStmtToIRSB(out, IRStmt_Dirty(call));
  draft->record = load_cursor(out);
}

static struct Sum as_sum(const IRSB* out, const IRExpr* address) {
  if (address->tag == Iex_Const)
    return (struct Sum){IRTemp_INVALID, address->Iex.Const.con->Ico.U64};
  struct Sum sum = {address->Iex.RdTmp.tmp, 0};
  for (Int nth = out->stmts_used - 1; nth >= 0 && out->stmts[nth]->tag != Ist_IMark; --nth) {
    const IRStmt* const statement = out->stmts[nth];
    if (statement->tag != Ist_WrTmp || statement->Ist.WrTmp.tmp != sum.base) continue;
    const IRExpr* const value = statement->Ist.WrTmp.data;
    if (value->tag != Iex_Binop || value->Iex.Binop.op != Iop_Add64 ||
        value->Iex.Binop.arg1->tag != Iex_RdTmp || value->Iex.Binop.arg2->tag != Iex_Const) {
      break;
    }
    sum.base = value->Iex.Binop.arg1->Iex.RdTmp.tmp;
    sum.offset += value->Iex.Binop.arg2->Iex.Const.con->Ico.U64;
  }
  return sum;
}

// Valgrind reads some vector operands lane by lane. Returns whether this access only lengthens the
// one before.
static Bool joins_last(struct Draft* draft, const IRExpr* address, Int bytes, Bool is_store) {
  const struct Sum start = as_sum(draft->out, address), end = draft->last_end;
  draft->last_end = (struct Sum){start.base, start.offset + bytes};
  if (draft->header.accesses == 0 || start.base != end.base || start.offset != end.offset)
    return False;
  struct TracedAccess* const last = &draft->accesses[draft->header.accesses - 1];
  if (last->instruction != draft->instruction || last->is_store != is_store) return False;
  last->bytes += bytes;
  return True;
}

// An access whose `guard` is false gets the address 0.
static void add_access(struct Draft* draft, IRExpr* address, Int bytes, Bool is_store,
                       IRExpr* guard) {
  if (guard == NULL && joins_last(draft, address, bytes, is_store)) return;
  if (draft->header.accesses == kMostAccesses) {
    ++draft->header.untraced;
    return;
  }
  if (guard != NULL) address = named(draft->out, IRExpr_ITE(guard, address, number(0)));
  draft->accesses[draft->header.accesses++] =
      (struct TracedAccess){draft->instruction, is_store, bytes};
  addStmtToIRSB(draft->out,
                IRStmt_Store(Iend_LE, word_of_record(draft, draft->header.accesses), address));
}

static Int size_of(const struct Draft* draft, const IRExpr* value) {
  return sizeofIRType(typeOfIRExpr(draft->out->tyenv, value));
}

static void add_accesses(struct Draft* draft, const IRStmt* statement) {
  if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
    const IRExpr* const load = statement->Ist.WrTmp.data;
    add_access(draft, load->Iex.Load.addr, size_of(draft, load), False, NULL);
  } else if (statement->tag == Ist_Store) {
    add_access(draft, statement->Ist.Store.addr, size_of(draft, statement->Ist.Store.data), True,
               NULL);
  } else if (statement->tag == Ist_LoadG) {
    const IRLoadG* const load = statement->Ist.LoadG.details;
    IRType result = Ity_INVALID;
    IRType loaded = Ity_INVALID;
    typeOfIRLoadGOp(load->cvt, &result, &loaded);
    add_access(draft, load->addr, sizeofIRType(loaded), False, load->guard);
  } else if (statement->tag == Ist_StoreG) {
    const IRStoreG* const store = statement->Ist.StoreG.details;
    add_access(draft, store->addr, size_of(draft, store->data), True, store->guard);
  } else if (statement->tag == Ist_CAS) {
    const IRCAS* const swap = statement->Ist.CAS.details;
    add_access(draft, swap->addr, size_of(draft, swap->dataLo) * (swap->dataHi != NULL ? 2 : 1),
               True, NULL);
  } else if (statement->tag == Ist_Dirty && statement->Ist.Dirty.details->mFx != Ifx_None) {
    const IRDirty* const call = statement->Ist.Dirty.details;
    add_access(draft, call->mAddr, call->mSize, call->mFx != Ifx_Read, call->guard);
  }
}

// The record counts only from here on, so a block that faults half-way leaves none.
static void commit_record(const struct Draft* draft, IRExpr* is_taken) {
  IRSB* const out = draft->out;
  const ULong words = 1 + draft->header.accesses;
  const ULong head = next_block << (kKeyShift + 1) | words;
  IRExpr* const chosen =
      named(out, IRExpr_ITE(is_taken, number(head | 1ULL << kKeyShift), number(head)));
  addStmtToIRSB(out, IRStmt_Store(Iend_LE, draft->record, chosen));
  addStmtToIRSB(out, IRStmt_Store(Iend_LE, number((Addr)&cursor), word_of_record(draft, words)));
}

// Returns the index of the exit that is the block's conditional branch, or -1 if it has none.
static Int find_branch(const IRSB* block) {
  for (Int nth = block->stmts_used - 1; nth >= 0; --nth) {
    const IRStmt* const statement = block->stmts[nth];
    if (statement->tag == Ist_Exit) return statement->Ist.Exit.jk == Ijk_Boring ? nth : -1;
    const Bool computes = statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag != Iex_Load;
    if (!computes && statement->tag != Ist_Put && statement->tag != Ist_NoOp) break;
  }
  return -1;
}

static void describe(const struct Draft* draft, Addr start, const char* path) {
  begin_message(kSayBlock, 0);
  add_bytes(&draft->header, sizeof draft->header);
  add_bytes(draft->accesses, draft->header.accesses * sizeof *draft->accesses);
  add_bytes((const void*)start, draft->header.code_bytes);  // NOLINT(performance-no-int-to-ptr)
  add_text(path);
  end_message();
  ++next_block;
}

IRSB* with_record(IRSB* block, const VexGuestExtents* extents, const char* path, ULong offset) {
  const Addr start = extents->base[0];
  const Addr end = start + extents->len[0];
  struct Draft draft = {deepCopyIRSBExceptStmts(block), NULL, {offset, extents->len[0], 0, 0}};
  const Int branch = find_branch(block);
  for (Int nth = 0; nth < block->stmts_used; ++nth) {
    IRStmt* const statement = block->stmts[nth];
    if (statement->tag == Ist_IMark) {
      if (draft.record == NULL) reserve_record(&draft);
      draft.instruction = (uint16_t)(statement->Ist.IMark.addr - start);
    } else if (nth == branch) {
      // Valgrind may turn a branch round, so that its exit is the way on.
      IRExpr* const exits = statement->Ist.Exit.guard;
      const Bool is_turned = statement->Ist.Exit.dst->Ico.U64 == end;
      commit_record(&draft, is_turned ? named(draft.out, IRExpr_Unop(Iop_Not1, exits)) : exits);
    } else if (draft.record != NULL) {
      add_accesses(&draft, statement);
    }
    add_with_native_fma(draft.out, statement);
  }
  if (draft.record == NULL) return block;
  if (branch < 0) {
    const Bool goes_on =
        block->next->tag == Iex_Const && block->next->Iex.Const.con->Ico.U64 == end;
    commit_record(&draft, IRExpr_Const(IRConst_U1(!goes_on)));
  }
  describe(&draft, start, path);
  return draft.out;
}
