/* The whole plugin ABI, in C99. */
#ifndef OPDOCK_ABI_H
#define OPDOCK_ABI_H

#include "abi/note.h"
#include "abi/plugin.h"

#endif
