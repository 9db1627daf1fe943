#define _STEP_LOOP static

static void _transfer(void* to, const void* from, const _Transfer& transfer) { memcpy(to, from, transfer.bytes); }
