"""A DataLoader with two workers over a dataset that reads from LMDB."""

import multiprocessing
import os

import lmdb
from torch.utils.data import DataLoader, Dataset


class Records(Dataset):
    def __init__(self, path):
        self.path = path
        self.database = None
        if os.environ.get("OPEN", "early") == "early":
            self.connect()

    def connect(self):
        self.database = lmdb.open(self.path, readonly=True, lock=False)

    def __getitem__(self, index):
        if self.database is None:
            self.connect()
        with self.database.begin() as reading:
            return int(reading.get(b"%d" % index))

    def __len__(self):
        return 8


if __name__ == "__main__":
    if "START_METHOD" in os.environ:
        multiprocessing.set_start_method(os.environ["START_METHOD"])
    with lmdb.open("squares", map_size=2**20) as database, database.begin(write=True) as writing:
        for number in range(8):
            writing.put(b"%d" % number, b"%d" % number**2)
    loader = DataLoader(Records("squares"), batch_size=4, num_workers=int(os.environ.get("WORKERS", "2")))
    assert [batch.tolist() for batch in loader] == [[0, 1, 4, 9], [16, 25, 36, 49]]
