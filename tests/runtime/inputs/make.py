"""Writes this folder's files with NumPy. All but the first few are wrong in one way."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
IDS = np.array([[101, 7592, 30521, 102], [101, 2088, 102, 0], [101, 5, 6, 7]])
MASK = np.array([[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0]])
TYPES = np.array([[0, 0, 1, 1], [0, 1, 1, 0], [0, 0, 0, 0]])


def save_consecutive(name: str, *arrays: object) -> None:
    with (FOLDER / name).open("wb") as file:
        for array in arrays:
            np.save(file, array)


np.savez(FOLDER / "named.npz", labels=IDS, token_type_ids=TYPES, attention_mask=MASK, input_ids=IDS)
np.savez_compressed(FOLDER / "unnamed.npz", IDS.astype("u2"), MASK == 1, TYPES.astype("i1"))
save_consecutive("consecutive.npy", IDS.astype("i4"), MASK.astype("f4"), TYPES.astype("f8"))
save_consecutive("unusual.npy", np.asfortranarray(IDS.astype(">i4")), MASK.astype("f2"), TYPES)
save_consecutive("one_sequence.npy", IDS[1])

np.savez(FOLDER / "no_ids.npz", words=IDS, attention_mask=MASK)
save_consecutive("float_ids.npy", IDS.astype("f4"))
save_consecutive("text.npy", np.array(["hello"]))
save_consecutive("three_axes.npy", IDS[None])
save_consecutive("no_rows.npy", IDS[:0])
save_consecutive("too_long.npy", np.ones(513, "u1"))
save_consecutive("short_mask.npy", IDS, MASK[:2])
save_consecutive("id_too_large.npy", IDS + 1)
save_consecutive("id_negative.npy", IDS.astype("i2") - 1)
save_consecutive("mask_of_two.npy", IDS, 2 * MASK)
save_consecutive("four_arrays.npy", IDS, MASK, TYPES, IDS)
