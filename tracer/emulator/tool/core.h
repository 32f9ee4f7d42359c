// The headers of Valgrind's tool interface, in the order that they need.
#pragma once

#define VGA_amd64 1
#define VGO_linux 1
#define VGP_amd64_linux 1
#define VGPV_amd64_linux_vanilla 1

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vkiscnums.h>

// Returns a new temporary with this value. A tool must give Valgrind no nested expressions.
static inline IRExpr* named(IRSB* out, IRExpr* value) {
  const IRTemp name = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, value));
  addStmtToIRSB(out, IRStmt_WrTmp(name, value));
  return IRExpr_RdTmp(name);
}

// A tool has no C library, and Valgrind's own has only some system calls.
static inline long system_call(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}
