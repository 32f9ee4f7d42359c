// What the three parts of an emulated run tell each other. The recorder, inside the program, makes
// requests of the Valgrind tool. The tool sends messages to the collector, a process of its own.
//
// The messages lie in a ring of chunks in shared memory. The tool writes a full chunk's number of
// words to a socket, and the collector answers with one byte when it has read that chunk.
#pragma once

#include <stdint.h>

// NOLINTBEGIN(performance-enum-size): C cannot give an enum's type.
enum {
  kRingChunks = 4,
  // A chunk is full at this offset. The chunks are twice as far apart and aligned, so one bit of a
  // cursor says whether its chunk is full, and the last message always fits.
  kFullChunkBytes = 1 << 18,
  kChunkSpacing = 2 * kFullChunkBytes,
  kLongestText = 4096,
  kMostInstructions = 50,
  kMostAccesses = 254,
};

// The codes of Valgrind's client requests start with two letters that name the tool.
enum ToolRequest {
  kAskPresence = 'F' << 24 | 'T' << 16,
  kAskStart,     // with the folder of this process's part
  kAskLocation,  // with this thread's number among those of its rank that call MPI
  kAskCut,       // an MPI call begins, with its call site or with null if the interval goes on
  kAskResume,    // the MPI call has ended
  kAskSwitch,    // with 1 to stop tracing, and 0 to go on
};

// A message is a MessageHeader, and then as many words as that says.
enum MessageKind {
  kSayRecords,   // records of the current thread, as in format/hooks.h
  kSayBlock,     // a BlockHeader, its TracedAccesses, its code, and the path of its file
  kSayThread,    // `number` is the serial number of the thread that now runs
  kSayFaults,    // the current thread had `number` page faults
  kSayStart,     // the folder
  kSayLocation,  // `number`, as in kAskLocation
  kSayCut,       // `number` nanoseconds after the last MPI call, one begins at this call site
  kSayEnd,       // the program ends, `number` nanoseconds after its first thread's last MPI call
};
// NOLINTEND(performance-enum-size)

struct MessageHeader {
  uint32_t kind;
  uint32_t words;
  uint64_t number;
};

// Machine code that runs from its first instruction to its last. Blocks are numbered in the order
// of their messages. They overlap where a jump leads into the middle of another block.
struct BlockHeader {
  uint64_t offset;  // in the file, or the address of code that has no file
  uint16_t code_bytes;
  uint16_t accesses;
  uint32_t untraced;
};

struct TracedAccess {
  uint16_t instruction;  // its offset in the block
  uint16_t is_store;
  uint32_t bytes;
};
