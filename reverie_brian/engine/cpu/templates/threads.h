// Shares a loop among threads. Each part of the work is fixed, so results do not depend on their number.
// The caller does any part that a helper has not begun, so a busy machine slows a run and never stalls it.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { MOST_THREADS = 16 };

class Team {
    struct alignas(64) Member { Team* team; pthread_t thread; bool running; uint64_t claimed, done; };
    Member members[MOST_THREADS];
    alignas(64) uint64_t ticket;
    void (*job)(const void*, int, int);
    const void* context;
    bool leaving;
    int64_t done_alone = 0;

    static void wait(int64_t so_far)
    {
        if (so_far > 100000) usleep(100);
        else if (so_far > 2000) sched_yield();
#ifdef __x86_64__
        else __builtin_ia32_pause();
#endif
    }

    void try_part(int part, uint64_t current)
    {
        uint64_t last = current - 1;
        Member& member = members[part];
        if (__atomic_load_n(&member.claimed, __ATOMIC_RELAXED) != last) return;
        if (!__atomic_compare_exchange_n(&member.claimed, &last, current, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) return;
        job(context, part, size);
        __atomic_store_n(&member.done, current, __ATOMIC_RELEASE);
    }

    static void* help(void* own)
    {
        Team& team = *((Member*)own)->team;
        uint64_t seen = 0;
        for (int64_t idle = 0; !__atomic_load_n(&team.leaving, __ATOMIC_RELAXED); idle++) {
            const uint64_t current = __atomic_load_n(&team.ticket, __ATOMIC_ACQUIRE);
            if (current == seen) wait(idle);
            else team.try_part((Member*)own - team.members, seen = current), idle = 0;
        }
        return 0;
    }

    void share(void (*work)(const void*, int, int), const void* closure)
    {
        for (int k = 1; !ticket && k < size; k++) {
            members[k].team = this, members[k].claimed = members[k].done = 0;
            members[k].running = !pthread_create(&members[k].thread, 0, help, members + k);
        }
        job = work, context = closure;
        const uint64_t current = ticket + 1;
        __atomic_store_n(&ticket, current, __ATOMIC_RELEASE);
        work(closure, 0, size);
        for (int k = 1; k < size; k++) try_part(k, current);
        for (int k = 1; k < size; k++)
            for (int64_t idle = 0; __atomic_load_n(&members[k].done, __ATOMIC_ACQUIRE) != current; idle++) wait(idle);
    }

    template <typename Work> __attribute__((noinline, flatten)) static void call(const void* closure, int part, int parts)
    {
        const Work own = *(const Work*)closure;  // as a local copy, its captures can stay in registers
        own(part, parts);
    }

public:
    const int size;

    explicit Team(int threads) : ticket(0), leaving(false), size(threads < MOST_THREADS ? threads : MOST_THREADS) {}

    ~Team()
    {
        __atomic_store_n(&leaving, true, __ATOMIC_RELAXED);
        for (int k = 1; ticket && k < size; k++)
            if (members[k].running) pthread_join(members[k].thread, 0);
    }

    // Calls work(part, parts) for each part and returns their number, which is 1 unless sharing pays.
    // Below some 30 µs of work, passing cache lines between cores costs more than it saves.
    template <typename Work> int run(int64_t updates, const Work& work)
    {
        // Starting the helpers costs more again, so a short call with little such work does without them.
        if (size == 1 || updates < 8000 * size || (done_alone += updates) < 200000) return call<Work>(&work, 0, 1), 1;
        return share(call<Work>, &work), size;
    }
};

// Where a part of `count` items begins, on a boundary that keeps two threads out of one cache line.
INLINE int32_t boundary(int32_t count, int part, int parts)
{
    return part == parts ? count : (int32_t)((int64_t)count * part / parts) & (count < 256 ? -1 : -16);
}
