#include "tracer/emulator/tool/stream.h"

// Moves a descriptor to where the program cannot see or close it. Valgrind's core has it, but its
// headers for tools do not.
extern Int VG_(safe_fd)(Int descriptor);

enum { kNoSigpipe = 0x4000, kHeaderWords = sizeof(struct MessageHeader) / sizeof(uint64_t) };

uint64_t* cursor;

static int collector = -1;
// The ring's chunks are followed by two private ones: for records that are thrown away, and for the
// messages of an abandoned stream.
static char* chunks;
static uint64_t sent, answered;
static Bool is_keeping;
// The message that is being written. Between other messages, it is always a kSayRecords.
static struct MessageHeader* message;
static char* message_end;

static uint64_t* chunk(uint64_t nth) { return (uint64_t*)(chunks + nth * kChunkSpacing); }
static uint64_t* current_chunk(void) {
  return chunk(collector >= 0 ? sent % kRingChunks : kRingChunks + 1);
}

static void open_records(uint64_t* at) {
  message = (struct MessageHeader*)at;
  *message = (struct MessageHeader){kSayRecords, 0, 0};
  cursor = is_keeping ? at + kHeaderWords : chunk(kRingChunks);
}

// Returns where the next message starts. A message without records is left out.
static uint64_t* close_records(void) {
  uint64_t* const start = (uint64_t*)message;
  if (!is_keeping || cursor == start + kHeaderWords) return start;
  message->words = (uint32_t)(cursor - start - kHeaderWords);
  return cursor;
}

static void await_answers(uint64_t outstanding) {
  for (char answer = 0; collector >= 0 && sent - answered > outstanding; ++answered) {
    if (VG_(read)(collector, &answer, 1) != 1) abandon_stream();
  }
}

static void send_chunk(const uint64_t* end) {
  const uint64_t words = end - current_chunk();
  ++sent;
  if (collector >= 0)
    system_call(__NR_sendto, collector, (long)&words, sizeof words, kNoSigpipe, 0);
  await_answers(kRingChunks - 1);
  open_records(current_chunk());
}

static void go_on_at(uint64_t* end) {
  if ((Addr)end & kFullChunkBytes) {
    send_chunk(end);
  } else {
    open_records(end);
  }
}

void drain(void) { go_on_at(close_records()); }

void keep_records(Bool keeps) {
  uint64_t* const end = close_records();
  is_keeping = keeps;
  go_on_at(end);
}

void begin_message(enum MessageKind kind, uint64_t number) {
  message = (struct MessageHeader*)close_records();
  *message = (struct MessageHeader){kind, 0, number};
  message_end = (char*)(message + 1);
}

void add_bytes(const void* bytes, SizeT size) {
  VG_(memcpy)(message_end, bytes, size);
  message_end += size;
}

void add_text(const char* text) {
  add_bytes(text, VG_(strnlen)(text, kLongestText));
  add_bytes("", 1);
}

void end_message(void) {
  while ((Addr)message_end % sizeof(uint64_t) != 0) *message_end++ = 0;
  message->words = (uint32_t)((uint64_t*)message_end - (uint64_t*)(message + 1));
  go_on_at((uint64_t*)message_end);
}

void open_stream(int socket, int ring) {
  const long ring_bytes = (long)kRingChunks * kChunkSpacing;
  chunks = VG_(am_shadow_alloc)(ring_bytes + 3L * kChunkSpacing);
  chunks += -(Addr)chunks % kChunkSpacing;
  const long mapped =
      system_call(__NR_mmap, (long)chunks, ring_bytes, VKI_PROT_READ | VKI_PROT_WRITE,
                  VKI_MAP_SHARED | VKI_MAP_FIXED, ring);
  VG_(close)(ring);
  collector = VG_(safe_fd)(socket);
  // Page faults in these chunks would later count as the program's.
  for (uint64_t nth = 0; nth <= kRingChunks; ++nth) VG_(memset)(chunk(nth), 0, kFullChunkBytes);
  open_records(current_chunk());
  if (mapped != (long)chunks) abandon_stream();
}

void close_stream(void) {
  send_chunk(close_records());
  await_answers(0);
}

void abandon_stream(void) {
  if (collector >= 0) VG_(close)(collector);
  collector = -1;
  open_records(current_chunk());
}
