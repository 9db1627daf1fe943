from brian2 import ms

from reverie_brian.synapses.checkpoints import SetUp


def test_every_field_of_the_set_up_is_saved_as_a_copy():
    set_up = SetUp({"pre": 2 * ms}, {"pre"}, {"pre": 1e-4}, None, "some")
    saved = set_up.saved()
    assert saved == vars(set_up)
    set_up.uniform.clear()
    assert saved["uniform"] == {"pre"}
