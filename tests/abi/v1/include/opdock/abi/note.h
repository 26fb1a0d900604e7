/* The ELF note that lets tools read a plugin without running it. Its owner is "opdock" and its type
 * is 1. Its descriptor is a uint32_t, the lowest ABI version that the plugin needs, then the schema
 * as UTF-8 JSON, then one or more zero bytes. */
#ifndef OPDOCK_ABI_NOTE_H
#define OPDOCK_ABI_NOTE_H

#include "base.h"

#define OPDOCK_NOTE_OWNER "opdock"
#define OPDOCK_NOTE_TYPE 1

#define OPDOCK_NOTE_PADDED_SIZE(json) ((sizeof(json) + 3) / 4 * 4)

/* Embeds a string literal as the plugin's schema; use it once, at file scope. Linkers keep ".note"
 * sections even with --gc-sections. */
#define OPDOCK_EMBED_SCHEMA(needed_abi_version, json)                              \
  __attribute__((used, section(".note.opdock"), aligned(4))) static const struct { \
    uint32_t owner_size, descriptor_size, type;                                    \
    char owner[8];                                                                 \
    uint32_t abi_version;                                                          \
    char schema[OPDOCK_NOTE_PADDED_SIZE(json)];                                    \
  } opdock_note = {sizeof(OPDOCK_NOTE_OWNER), 4 + OPDOCK_NOTE_PADDED_SIZE(json),   \
                   OPDOCK_NOTE_TYPE,          OPDOCK_NOTE_OWNER,                   \
                   needed_abi_version,        json}

#endif
