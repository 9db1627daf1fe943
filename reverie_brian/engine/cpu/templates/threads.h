// Shares a loop among threads. Each part of the work is fixed, so results do not depend on their number.
// The caller does any part that a helper has not begun, so a busy machine slows a run and never stalls it.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { MOST_THREADS = 256, BRIEFLY = 2000 };

INLINE void wait_a_moment(int64_t so_far)
{
    if (so_far > 100000) usleep(100);
    else if (so_far > BRIEFLY) sched_yield();
#ifdef __x86_64__
    else __builtin_ia32_pause();
#endif
}

// While this lives, a result too small for a normal float is zero. A decaying trace would otherwise end among the
// denormal numbers, and slow every step from then on.
struct NoDenormals {
#if defined(__x86_64__)
    const uint32_t before = __builtin_ia32_stmxcsr();
    NoDenormals() { __builtin_ia32_ldmxcsr(before | 0x8000); }
    ~NoDenormals() { __builtin_ia32_ldmxcsr(before); }
#endif
};

class Team {
    enum State { IDLE, OFFERED, CLAIMED, DISMISSED };
    struct alignas(64) Member { Team* team; pthread_t thread; int state; };
    Member members[MOST_THREADS];
    void (*job)(const void*, int, int);
    const void* context;
    int parts, started = 1;
    int64_t done_alone = 0;

    int state_of(int part) { return __atomic_load_n(&members[part].state, __ATOMIC_ACQUIRE); }
    void set_state(int part, State state) { __atomic_store_n(&members[part].state, state, __ATOMIC_RELEASE); }

    bool try_part(int part)
    {
        int expected = OFFERED;
        if (state_of(part) != OFFERED) return false;
        if (!__atomic_compare_exchange_n(&members[part].state, &expected, CLAIMED, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) return false;
        job(context, part, parts);
        set_state(part, IDLE);
        return true;
    }

    static void* help(void* own)
    {
        const NoDenormals no_denormals;
        Team& team = *((Member*)own)->team;
        const int part = (Member*)own - team.members;
        for (int64_t idle = 0; team.state_of(part) != DISMISSED; idle = team.try_part(part) ? 0 : idle + 1) wait_a_moment(idle);
        return 0;
    }

    // Helpers run what the caller runs, so they get as large a stack. On macOS the default is only 512 kB.
    static bool start(Member& member)
    {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 8 << 20);
        const int error = pthread_create(&member.thread, &attributes, help, &member);
        pthread_attr_destroy(&attributes);
        return !error;
    }

    __attribute__((noinline)) int share(void (*work)(const void*, int, int), const void* closure, int64_t wanted, bool may_take_over)
    {
        job = work, context = closure, parts = hire(wanted < size ? wanted : size);
        for (int k = 1; k < parts; k++) set_state(k, OFFERED);
        work(closure, 0, parts);
        for (int k = 1; may_take_over && k < parts; k++) try_part(k);
        for (int k = 1; k < parts; k++)
            for (int64_t idle = 0; state_of(k) != IDLE; idle++) wait_a_moment(idle);
        return parts;
    }

    template <typename Work> __attribute__((noinline, flatten)) static void call(const void* closure, int part, int parts)
    {
        const Work own = *(const Work*)closure;  // as a local copy, its captures can stay in registers
        own(part, parts);
    }

public:
    const int size;

    explicit Team(int threads) : size(threads < MOST_THREADS ? threads : MOST_THREADS) {}

    ~Team()
    {
        for (int k = 1; k < started; k++) set_state(k, DISMISSED);
        for (int k = 1; k < started; k++) pthread_join(members[k].thread, 0);
    }

    // Starts helpers until there are so many threads, and says how many the system has allowed.
    int hire(int wanted)
    {
        for (; started < wanted; started++) {
            Member& member = members[started];
            member.team = this, member.state = IDLE;
            if (!start(member)) return started;
        }
        return wanted;
    }

    // For parts that wait for each other, and so need a hired thread each.
    template <typename Work> void run_together(int parts, const Work& work) { share(call<Work>, &work, parts, false); }

    // Calls work(part, parts) for each part and returns their number, which is 1 unless sharing pays.
    // With less than some 15 µs of work for each, passing cache lines between cores costs more than it saves.
    template <typename Work> int run(int64_t updates, const Work& work)
    {
        // Starting the helpers costs more again, so a short call with little such work does without them.
        if (size == 1 || updates < 2 * 8000 || (done_alone += updates) < 200000) return call<Work>(&work, 0, 1), 1;
        return share(call<Work>, &work, updates / 8000, true);
    }
};
