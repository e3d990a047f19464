/*
 * Fork and exit, for the model checker spin. docs/architecture.md has the argument. The accesses that matter here
 * are sequentially consistent, so unlike lane.pml this has no store buffers.
 *
 * One search covers every scenario with all safeguards, and again with each of them missing. It prints what was
 * missing whenever a promise breaks, and life.sh requires that to be every safeguard, and never "nothing".
 */
mtype = { nothing, wiped_page, fresh_mutex, no_lock_across_fork, one_maker, second_look, sweep, late_gates,
          late_handler, last_flush, wait_for_crash, asking_the_kernel }
mtype missing;

#define HAS(safeguard) (missing != safeguard)

inline promise(holds) {
    d_step {
        skip;
        if
        :: !(holds) -> printf("broken without "); printm(missing); printf("\n")
        :: else
        fi
    }
}

/* ---- The parent forks while another thread calls the library under the driver's lock. ---- */

bool mutex, drivers_lock, has_forked;

proctype creator() {
    atomic { !drivers_lock -> drivers_lock = true }
    atomic { !mutex -> mutex = true }
    mutex = false;
    drivers_lock = false
}

inline our_prepare() {
    if
    :: HAS(no_lock_across_fork)
    :: else -> atomic { !mutex -> mutex = true }
    fi
}

inline drivers_prepare() {
    atomic { !drivers_lock -> drivers_lock = true }
}

proctype forker() {
    if
    :: true; our_prepare(); drivers_prepare()
    :: drivers_prepare(); our_prepare()
    fi;
    has_forked = true
}

/* ---- The child: fork handlers in either order or none, then threads that race for its first ring. ---- */

#define PARENTS 1
#define OWN 2

bool settled;    /* ut_life.settling */
bool live;       /* The object's live_handle. */
bool making;     /* ut_life.ring_due_ns */
bool ring;       /* ut_life.ring */
bool gate;       /* In the child's ring. */
byte gates;      /* Whose gates ut_gates points to, or 0. */
byte binding[3]; /* Whose lane each thread is bound to, or 0. */
byte rings_made;
bool destroyed;  /* UtraceDestroy has returned. */

/* ut_settle */
inline settle() {
    atomic {
        if
        :: !settled -> binding[0] = 0; gates = 0; ring = false; mutex = mutex && !HAS(fresh_mutex); settled = true
        :: else
        fi
    }
}

/* make_ring */
inline make_ring() {
    rings_made++;
    promise(rings_made == 1);
    planted = live;
    gate = planted;
    ring = true;
    if
    :: HAS(late_gates)
    :: else -> gates = OWN
    fi;
    if
    :: HAS(sweep) && !live -> gate = false
    :: else
    fi;
    gates = OWN
}

/* ut_ring_ensure */
inline ensure_ring() {
    do
    :: ring -> break
    :: atomic { !ring && (!making || !HAS(one_maker)) -> making = true }
        if
        :: !ring || !HAS(one_maker) -> make_ring()
        :: else
        fi;
        making = false
    od
}

/* submit, then submit_slowly */
inline submit(thread) {
    is_stale = destroyed;
    if
    :: settled && binding[thread] != 0 && (gates == PARENTS || (gates == OWN && gate)) ->
        promise(binding[thread] == OWN && !is_stale)
    :: else ->
        settle();
        if
        :: live -> ensure_ring(); binding[thread] = OWN; promise(!is_stale)
        :: else
        fi
    fi
}

/* ut_object_remove */
inline destroy() {
    settle();
    promise(!mutex); /* Or it would wait for a thread that the fork left behind. */
    if
    :: ring -> gate = false
    :: else
    fi;
    live = false;
    if
    :: HAS(second_look) && ring -> gate = false
    :: else
    fi;
    destroyed = true
}

proctype submitter(byte thread) {
    bool is_stale, planted;
    submit(thread);
    submit(thread)
}

proctype destroyer() {
    destroy()
}

proctype child() {
    bool is_stale, planted;
    atomic {
        live = true; binding[0] = PARENTS; gates = PARENTS;
        settled = !HAS(wiped_page); ring = settled;
        if :: mutex = true :: mutex = false fi
    }
    if /* The driver's handler, if it comes first. */
    :: submit(0)
    :: true; destroy()
    :: true
    fi;
    if /* Ours, unless this is _Fork. */
    :: settled = settled && HAS(wiped_page); settle()
    :: true
    fi;
    atomic { run submitter(0); run submitter(1); run destroyer() }
}

/* ---- exit(0): any step of the host's may crash, and so may another thread. ---- */

bool removed;
bool is_dumping; /* A crash is being dumped, after which the process dies. */

inline hosts_step() {
    promise(!removed) /* It may record, hang or crash. */
}

/* leave */
inline leave() {
    atomic {
        !is_dumping || !HAS(wait_for_crash) ->
        promise(!is_dumping);
        removed = true
    }
}

inline our_destructor() {
    if
    :: HAS(late_handler)
    :: else -> leave()
    fi
}

proctype crasher() {
    is_dumping = true
}

proctype exiter() {
    hosts_step(); /* Handlers that were registered since main began. */
    if
    :: hosts_step(); our_destructor()
    :: true; our_destructor(); hosts_step()
    fi;
    if /* after_destructors */
    :: HAS(last_flush)
    :: else -> leave()
    fi;
    hosts_step(); /* Handlers that constructors registered. */
    leave()       /* on_flush */
}

/* ---- A thread's end: the driver's key destructor writes before or after ours has run. ---- */

bool is_listed, is_gone, is_reused;

proctype ending_thread() {
    if
    :: promise(!is_reused); is_listed = true
    :: is_listed = true; promise(!is_reused)
    fi;
    is_gone = true
}

/* ut_threads_reap, then ut_reclaim */
proctype reaper() {
    is_listed && (is_gone || !HAS(asking_the_kernel));
    is_reused = true
}

init {
    if
    :: missing = nothing :: missing = wiped_page :: missing = fresh_mutex :: missing = no_lock_across_fork
    :: missing = one_maker :: missing = second_look :: missing = sweep :: missing = late_gates
    :: missing = late_handler :: missing = last_flush :: missing = wait_for_crash :: missing = asking_the_kernel
    fi;
    if
    :: atomic { run creator(); run forker() } timeout -> promise(has_forked)
    :: run child(); timeout -> promise(_nr_pr == 1)
    :: atomic { run crasher(); run exiter() }
    :: run exiter(); timeout -> promise(removed)
    :: atomic { run ending_thread(); run reaper() } timeout -> promise(is_reused)
    fi
}
