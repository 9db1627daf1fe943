extern "C" int advance(const Word* arguments, Control* control, Control* result)
{
    Team team(control->threads);
    take_steps(arguments, *control, result, team);
    return 0;
}
