from tokenfields.models.pruning.stored_ids import named_ids, renumbered

SETTINGS = {
    "vocab_size": 100,
    "type_vocab_size": 2,
    "hidden_size": 100,
    "max_new_tokens": 50,
    "pad_token_id": -1,
    "eos_token_id": [50, 99],
    "image_token_index": 100,
    "decoder_start_token_id": None,
    "bad_words_ids": [[10, 50]],
    "sequence_bias": [[[10], -10]],
    "forced_decoder_ids": [[50, 10]],
    "suppress_tokens": [7, 50],
    "begin_suppress_tokens": [7],
    "text_config": {"vocab_size": 100, "bos_token_id": 10},
    "audio_config": {"vocab_size": 100, "bos_token_id": 20},
    "task_specific_params": {"text-generation": {"eos_token_id": 99}},
}


def test_the_ids_that_must_stay():
    assert named_ids(SETTINGS) == {-1, 10, 50, 99, 100}


def test_every_id_is_renumbered_and_nothing_else():
    assert renumbered(SETTINGS, {10: 0, 50: 1, 99: 2, 100: 3}, 100, 3) == SETTINGS | {
        "vocab_size": 3,
        "eos_token_id": [1, 2],
        "image_token_index": 3,
        "bad_words_ids": [[0, 1]],
        "sequence_bias": [[[0], -10]],
        "forced_decoder_ids": [[50, 0]],
        "suppress_tokens": [1],
        "begin_suppress_tokens": None,
        "text_config": {"vocab_size": 3, "bos_token_id": 0},
        "task_specific_params": {"text-generation": {"eos_token_id": 2}},
    }
