/*
 * One shard on three nodes: epochs, the in-sync set and truncation. tests/drills/model checks it with spin.
 *
 * Each `step` at the end is atomic, and they happen in every order. Epochs, writes and wiped disks are
 * bounded; crashes and changes of the set are not bounded. Timers and delays need no state, because the model allows
 * whatever they could cause:
 *
 *   - etcd may elect or drop any member of the set at any time. That covers false suspicions, handovers, and such
 *     proposals when they take effect late.
 *   - A proposal to add a member takes effect at any later time, even after its sender has crashed, or never.
 *   - Views are stale. A node may follow any node that believes it leads, and begin a term that has long been
 *     superseded. A leader never learns that it is deposed.
 *   - A leader remembers that a member has synced a record, whatever has become of that member since.
 *
 * Each WITHOUT_ macro takes one rule out, and spin must then find a violation.
 */

#ifndef EPOCHS
#define EPOCHS 3
#endif
#ifndef WRITES
#define WRITES 2
#endif
#ifndef WIPES
#define WIPES 1 /* Or 0. */
#endif
#define NODES 3 /* Replicas have the numbers of their nodes. The wiped one comes back as number 3. */
#define NONE 255

#define bit_of(replica) (1 << (replica))
#define has(set, replica) (((set) >> (replica)) & 1)
#define is_enough(set) (((set) & ((set) - 1)) != 0) /* minInSyncReplicas is 2. */
#define min(a, b) ((a) < (b) -> (a) : (b))

typedef Key {
  byte epoch;
  byte in_sync /* Empty for no key. */
}

typedef Node {
  /* On its disk. */
  byte replica;
  byte log[WRITES]; /* Each write has a number of its own, from 1. */
  byte synced;
  byte epoch;
  byte start[EPOCHS] = NONE; /* The table of epochs. */

  /* In its memory. */
  byte end;
  byte follows = NONE;
  bool leads;
  Key view; /* The last that has named it the leader. */

  /* While it leads. */
  byte settled;
  byte confirmed; /* The replicas that have synced the record after that. */
  byte proposed   /* Those that it has proposed to add on this view. */
}

Key now;     /* What etcd holds. */
Key pending; /* Of the proposals in flight at most one can win, so only one is kept. */
Node node[NODES];
byte written;
byte acknowledged[WRITES];

hidden byte i, k, cut;

#define me node[n]
#define other node[m]

/* The promises. */

inline check() {
  for (k : 0 .. NODES - 1) {
    for (i : 0 .. WRITES - 1) {
      /* Whoever can be elected has all that was acknowledged on its disk. */
      assert(!has(now.in_sync, node[k].replica) || acknowledged[i] == 0 ||
             (i < node[k].synced && node[k].log[i] == acknowledged[i]));
      /* A follower's log is the beginning of its leader's. */
      assert(node[k].follows == NONE || i >= node[k].end || node[k].log[i] == node[node[k].follows].log[i])
    }
  }
}

inline acknowledge(position) {
  assert(acknowledged[position] == 0 || acknowledged[position] == me.log[position]); /* One message for each. */
  acknowledged[position] = me.log[position]
}

/* Any node. */

inline cut_back(to) {
  me.end = to;
  me.synced = min(me.synced, me.end);
  for (i : me.end .. WRITES - 1) { me.log[i] = 0 }
}

inline forget_view() {
  me.view.epoch = 0;
  me.view.in_sync = 0
}

inline give_up_role() {
  for (i : 0 .. NODES - 1) { node[i].follows = (node[i].follows == n -> NONE : node[i].follows) }
#ifndef WITHOUT_A_NEW_EPOCH
  if
  :: me.leads -> forget_view()
  :: else
  fi;
#endif
  me.follows = NONE;
  me.leads = false;
  me.settled = 0;
  me.confirmed = 0;
  me.proposed = 0
}

/* Recovery syncs what is left. */
inline crash(kept) {
  give_up_role();
  cut_back(kept);
  me.synced = me.end
}

inline wipe() {
  crash(0);
  for (i : 0 .. EPOCHS - 1) { me.start[i] = NONE }
  me.epoch = 0;
  forget_view();
#ifndef WITHOUT_A_NEW_ID
  me.replica = NODES
#endif
}

/* etcd. The leader of the epoch sees a change at once, since until then it would only wait for more members. */

inline change_key(its_epoch, its_set) {
  now.epoch = its_epoch;
  now.in_sync = its_set;
  pending.epoch = 0;
  pending.in_sync = 0;
  for (k : 0 .. NODES - 1) {
    if
    :: node[k].view.in_sync != 0 && node[k].view.epoch == now.epoch ->
      node[k].view.in_sync = now.in_sync;
      node[k].proposed = 0
    :: else
    fi
  }
}

#ifdef WITHOUT_ELECTING_FROM_THE_SET
#define may_be_elected true
#else
#define may_be_elected has(now.in_sync, me.replica)
#endif

inline elect() {
  if
  :: me.leads -> give_up_role()
  :: else
  fi;
  me.view.epoch = now.epoch + 1;
  me.view.in_sync = now.in_sync | bit_of(me.replica);
  change_key(me.view.epoch, me.view.in_sync)
}

/* A leader. */

#ifdef WITHOUT_A_NEW_EPOCH
#define may_begin_term (!me.leads && me.view.in_sync != 0 && me.view.epoch >= me.epoch)
#else
#define may_begin_term (!me.leads && me.view.in_sync != 0 && me.view.epoch > me.epoch)
#endif

inline begin_term() {
  me.follows = NONE;
  me.leads = true;
  me.epoch = me.view.epoch;
  for (i : 0 .. EPOCHS - 1) { me.start[i] = (me.start[i] > me.end -> NONE : me.start[i]) }
  me.start[me.epoch] = min(me.start[me.epoch], me.end)
}

/* An earlier leader may have acknowledged anything up to the start of this term. */
#ifdef WITHOUT_CATCHING_UP_ON_OLD_EPOCHS
#define other_has_caught_up (other.synced >= me.settled)
#else
#define other_has_caught_up (other.synced >= me.settled && other.synced >= me.start[me.epoch])
#endif

#ifdef WITHOUT_COMPARE_AND_SWAP
#define can_win true
#else
#define can_win (me.epoch == now.epoch)
#endif

inline propose_other() {
  me.proposed = me.proposed | bit_of(other.replica);
  if
  :: can_win -> pending.epoch = me.epoch; pending.in_sync = me.view.in_sync | bit_of(other.replica)
  :: else
  fi
}

#ifdef WITHOUT_WAITING_FOR_THE_PROPOSED
#define awaited me.view.in_sync
#else
#define awaited (me.view.in_sync | me.proposed)
#endif

inline settle() {
  acknowledge(me.settled);
  me.settled++;
  me.synced = (me.synced < me.settled -> me.settled : me.synced);
  me.confirmed = 0
}

/* A follower. */

#ifdef WITHOUT_FENCING
#define may_follow (other.leads && me.follows != m)
#else
#define may_follow (other.leads && me.follows != m && other.epoch >= me.epoch)
#endif

/*
 * The logs part where the first term begins that the tables disagree on. Cutting back and taking over the leader's
 * table are one step, because the table is saved with the position to cut at, and a restart finishes the cut.
 */
inline follow() {
  give_up_role();
  cut = me.end;
#ifdef WITHOUT_THE_TABLE
  cut = min(cut, other.end);
#else
  for (i : 0 .. EPOCHS - 1) { cut = (me.start[i] == other.start[i] -> cut : min(cut, min(me.start[i], other.start[i]))) }
#endif
  cut_back(cut);
  for (i : 0 .. EPOCHS - 1) { me.start[i] = other.start[i] }
  me.epoch = other.epoch;
  me.follows = m;
  if
  :: me.view.epoch <= me.epoch -> forget_view()
  :: else
  fi
}

#define step(guard, action) :: d_step { guard -> action; skip }

proctype pair(byte n; byte m) {
end:
  do
  step(may_follow, follow())
  /* Records are shipped before their leader has synced them. */
  step(me.follows == m && me.end < other.end, me.log[me.end] = other.log[me.end]; me.end++)
  step(me.follows == m && me.end > other.settled,
       me.synced = me.end; other.confirmed = other.confirmed | bit_of(me.replica))
  step(other.follows == n && !has(me.view.in_sync, other.replica) && other_has_caught_up, propose_other())
  od
}

proctype single(byte n) {
end:
  do
  step(now.epoch < EPOCHS - 1 && may_be_elected, elect())
  step(may_begin_term, begin_term())
  step(me.leads && written < WRITES, written++; me.log[me.end] = written; me.end++)
  step(me.leads && me.settled < me.end && (awaited & ~(me.confirmed | bit_of(me.replica))) == 0, settle())
  step(true, crash(me.synced))
  step(me.synced < me.end, crash(me.end))
  step(WIPES && node[0].replica + node[1].replica + node[2].replica == 3, wipe())
  od
}

#define drop(replica) \
  step(has(now.in_sync, replica) && is_enough(now.in_sync & ~bit_of(replica)), \
       change_key(now.epoch, now.in_sync & ~bit_of(replica)))

init {
  /* Node 0 leads node 1, and node 2 has yet to join. */
  atomic {
    node[1].replica = 1;
    node[2].replica = 2;
    now.in_sync = bit_of(0) | bit_of(1);
    node[0].view.in_sync = now.in_sync;
    node[0].leads = true;
    node[0].start[0] = 0;
    node[1].start[0] = 0;
    node[1].follows = 0;
    run single(0); run single(1); run single(2);
    run pair(0, 1); run pair(0, 2); run pair(1, 0); run pair(1, 2); run pair(2, 0); run pair(2, 1)
  }
end:
  do
  step(pending.in_sync != 0, change_key(pending.epoch, pending.in_sync))
  drop(0) drop(1) drop(2) drop(3)
  step(true, check())
  od
}
