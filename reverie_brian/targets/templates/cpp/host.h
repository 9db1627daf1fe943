static void _transfer(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }
static int _finish() { return 0; }
