#include "tracer/emulator/tool/fused.h"

// A helper of translated code takes and returns integers. Valgrind offers a program fused
// multiply-adds only where the host has them.
__attribute__((target("fma"))) static ULong fma_of_doubles(ULong a, ULong b, ULong c) {
  union Bits {
    ULong bits;
    double value;
  };
  const union Bits x = {a}, y = {b}, z = {c};
  return (union Bits){.value = __builtin_fma(x.value, y.value, z.value)}.bits;
}

__attribute__((target("fma"))) static ULong fma_of_floats(ULong a, ULong b, ULong c) {
  union Bits {
    UInt bits;
    float value;
  };
  const union Bits x = {(UInt)a}, y = {(UInt)b}, z = {(UInt)c};
  return (union Bits){.value = __builtin_fmaf(x.value, y.value, z.value)}.bits;
}

static IRExpr* bits_of(IRSB* out, IRExpr* value, Bool is_double) {
  if (is_double) return named(out, IRExpr_Unop(Iop_ReinterpF64asI64, value));
  return named(out, IRExpr_Unop(Iop_32Uto64, named(out, IRExpr_Unop(Iop_ReinterpF32asI32, value))));
}

void add_with_native_fma(IRSB* out, IRStmt* statement) {
  const Bool has_four = statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Qop;
  const IRQop* const sum = has_four ? statement->Ist.WrTmp.data->Iex.Qop.details : NULL;
  if (sum != NULL && (sum->op == Iop_MAddF64 || sum->op == Iop_MAddF32)) {
    const Bool is_double = sum->op == Iop_MAddF64;
    IRExpr** const operands =
        mkIRExprVec_3(bits_of(out, sum->arg2, is_double), bits_of(out, sum->arg3, is_double),
                      bits_of(out, sum->arg4, is_double));
    IRExpr* const bits = named(
        out,
        mkIRExprCCall(Ity_I64, 0, "fma", is_double ? fma_of_doubles : fma_of_floats, operands));
    statement = IRStmt_WrTmp(
        statement->Ist.WrTmp.tmp,
        is_double ? IRExpr_Unop(Iop_ReinterpI64asF64, bits)
                  : IRExpr_Unop(Iop_ReinterpI32asF32, named(out, IRExpr_Unop(Iop_64to32, bits))));
  }
  addStmtToIRSB(out, statement);
}
