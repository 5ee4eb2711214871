"""What the clients of one topic saw, and whether the cluster kept its promises to them. It asks the cluster nothing.

committed ORDER, rolledBack ORDER   The half was acknowledged, and the local transaction ended so
answered ORDER STATUS               The send returned
failed ORDER ERROR                  The send threw, so no local transaction ran
attempt ORDER ERROR                 One try failed, which the client may repeat by itself
checked ORDER ANSWER                The broker asked about it
straggler ORDER                     The broker asked about a try that it stored after the acknowledged one
received ORDER QUEUE OFFSET         The consumer group got it, while the faults went on
stored ORDER QUEUE OFFSET           Afterwards, a reader found it there
end QUEUE OFFSET                    Afterwards, the queue ended there
garbled ORDER                       It came with another body
stopped                             No more orders are placed
"""

from collections import Counter, defaultdict


class History:
    def __init__(self, lines=()):
        self.counts = Counter()
        self.committed, self.received = set(), set()
        self.newest = self.newest_received = 0
        self.errors = defaultdict(Counter)  # By event.
        self._seen = defaultdict(set)  # The orders that anyone saw at a queue and offset.
        self._stored = []
        self._ends = {}
        self._broken = []
        for line in lines:
            self.add(line)

    def add(self, line):
        event, *words = line.split()
        self.counts[event] += 1
        if event in ("answered", "failed"):
            self.newest = max(self.newest, int(words[0]))
        match event, words:
            case "committed", [order]:
                self.committed.add(int(order))
            case "received" | "stored", [order, queue, offset]:
                place = int(queue), int(offset)
                self._seen[place].add(int(order))
                if event == "received":
                    self.received.add(int(order))
                    self.newest_received = max(self.newest_received, int(order))
                else:
                    self._stored.append((place, int(order)))
            case "end", [queue, offset]:
                self._ends[int(queue)] = int(offset)
            case "answered", [order, status] if status != "SEND_OK":
                self._broken.append(f"the half of order {order} was answered with {status}")
            case "garbled", [order]:
                self._broken.append(f"order {order} came with another body")
            case "failed" | "attempt", [_, *error]:
                self.errors[event][" ".join(error)[:160]] += 1
            case "answered" | "rolledBack" | "checked" | "straggler" | "stopped", _:
                pass
            case _:
                raise ValueError(line)

    def violations(self):
        """A line for each broken promise, once the history is complete."""
        if not self.committed or not self._ends:
            return ["the history shows no commit, or was not read to its end"]
        return [*self._broken, *self._of_orders(), *self._of_offsets()]

    def _of_orders(self):
        places = defaultdict(list)
        for place, orders in self._seen.items():
            for order in orders:
                places[order].append(place)
        stored = {order for _, order in self._stored}
        yield from (f"order {order} was committed, and is lost" for order in self.committed - stored)
        yield from (f"order {order} never reached the group" for order in self.committed & stored - self.received)
        yield from (f"order {order} was delivered without a commit" for order in places.keys() - self.committed)
        yield from (f"order {order} is queued twice, at {sorted(at)}" for order, at in places.items() if len(at) > 1)

    def _of_offsets(self):
        found = Counter(place for place, _ in self._stored)
        expected = {(queue, offset) for queue, end in self._ends.items() for offset in range(end)}
        yield from (f"{place} holds {found[place]} messages" for place in expected if found[place] != 1)
        yield from (f"{place} was seen, and is past its queue's end" for place in self._seen.keys() - expected)
        yield from (
            f"{place} has held the orders {sorted(held)}" for place, held in self._seen.items() if len(held) > 1
        )
