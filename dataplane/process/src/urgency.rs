//! What an unprivileged thread can do about its place in the queue for a CPU.
#![allow(unsafe_code)]

/// The shortest slice that the scheduler grants.
const SLICE_NS: u64 = 100_000;

/// Asks for exact timers and a short time slice, for the calling thread only.
///
/// From Linux 6.12, a thread that wakes with a shorter slice than the running one may pre-empt
/// it. Its share of the CPU stays the same, and earlier kernels ignore the request.
pub fn ask_for_prompt_wake_ups() -> nix::Result<()> {
    change_schedule(|attributes| attributes.sched_runtime = SLICE_NS);
    nix::sys::prctl::set_timerslack(1_000)
}

/// From now on, the calling thread does not interrupt another when it wakes.
///
/// A chain's every packet wakes its receiver. Left to finish its turn, the chain is less late, and
/// the receiver takes all of that turn's packets at once.
pub fn wait_for_turns() {
    change_schedule(|attributes| attributes.sched_policy = libc::SCHED_BATCH as u32);
}

/// A policy that the user chose is left alone.
fn change_schedule(change: impl FnOnce(&mut libc::sched_attr)) {
    let size = size_of::<libc::sched_attr>() as u32;
    // SAFETY: all zeros is a valid `sched_attr`, and both calls get its address and size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            change(&mut attributes);
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
