extern "C" int advance(void* const* arguments, int64_t* step, int64_t first, int64_t end, int64_t every,
                       const _Transfer* transfers, int n_feeds, int n_transfers, int threads)
{
    _Team team(threads);
    _take_steps(arguments, *step, first, end, every, transfers, n_feeds, n_transfers, team);
    *step += end - first;
    return 0;
}
