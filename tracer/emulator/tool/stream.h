// The tool's stream of messages to the collector (../protocol.h).
#pragma once

#include "tracer/emulator/protocol.h"
#include "tracer/emulator/tool/core.h"

// Where translated code writes its next record. It calls drain() first if the chunk is full.
extern uint64_t* cursor;
void drain(void);

// Takes over the descriptors of the socket and of the shared memory.
void open_stream(int socket, int ring);
// Sends the last chunk, and waits until the collector has written its files.
void close_stream(void);
// Throws all later messages away. The child of a fork must not write into its parent's ring.
void abandon_stream(void);

// Chooses whether the records that follow are sent or thrown away.
void keep_records(Bool keeps);

// A message is begun, gets any number of parts, and is ended.
void begin_message(enum MessageKind kind, uint64_t number);
void add_bytes(const void* bytes, SizeT size);
void add_text(const char* text);
void end_message(void);
