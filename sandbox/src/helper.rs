//! Runs a parser of outside bytes in a helper process: this program, executed afresh, with no files, no network and
//! limits on its resources. A thread that loops or allocates without end cannot be stopped, but a process can.
//!
//! A program hands its [`HelperJob`]s to [`dispatch`] at the top of `main`, and later calls [`HelperJob::run`].
//!
//! The helper confines itself once it has been loaded and before it reads its input, so it needs no grant at all, not
//! even for its own libraries. It reads standard input to the end, and its reply on standard output is `CONFINED`
//! followed by the job's output, or `NOT_CONFINED` followed by the reason.

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

pub use crate::waiting::{Slot, Slots, Stop, StopOnDrop};

#[cfg(target_os = "linux")]
use crate::linux as platform;
#[cfg(not(target_os = "linux"))]
use crate::unsupported as platform;

/// The first argument of a helper process. The second is the job's name.
const HELPER_FLAG: &str = "--internal-helper";

const CONFINED: u8 = b'+';
const NOT_CONFINED: u8 = b'-';

/// The jobs that this program passed to [`dispatch`].
static JOBS: OnceLock<&[&HelperJob]> = OnceLock::new();

/// A function from bytes to bytes that runs only in a helper process.
pub struct HelperJob {
    /// Unique among the jobs passed to [`dispatch`].
    pub name: &'static str,
    pub limits: HelperLimits,
    /// It may start threads, but cannot open a file or a socket. What it prints is discarded.
    pub work: fn(&[u8]) -> Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct HelperLimits {
    pub cpu_seconds: u64,
    /// Time on the clock. It ends a job that waits instead of computing, so leave room for a busy machine.
    pub timeout: Duration,
    /// The heap, with the input and the output in it. Enforced on Linux only.
    pub memory_bytes: usize,
    pub stack_bytes: usize,
    pub output_bytes: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum HelperError {
    /// The system or the program is at fault, not the input.
    #[error("cannot start the helper process: {0}")]
    NotStarted(String),
    /// It passed its limit on CPU time or on the clock.
    #[error("the helper process ran out of time")]
    OutOfTime,
    /// It ran out of memory or stack, panicked, or was killed.
    #[error("the helper process died ({0})")]
    Died(ExitStatus),
    #[error("the helper process produced too much output")]
    TooMuchOutput,
    #[error("the helper process gave a reply that cannot be read")]
    Garbled,
    #[error("the helper process was stopped")]
    Stopped,
}

/// In a helper process, does the job that was asked for and exits. In any other, notes the jobs and returns.
///
/// Call it first in `main`, before a thread is started or a file opened. A test binary, whose `main` is not its own,
/// calls it from a constructor.
pub fn dispatch(jobs: &'static [&'static HelperJob]) {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != HELPER_FLAG) {
        JOBS.get_or_init(|| jobs);
        return;
    }
    let name = arguments.next().unwrap_or_default();
    let job = jobs.iter().copied().find(|job| name == job.name);
    std::process::exit(if serve(job).is_ok() { 0 } else { 1 })
}

// The calling process.

impl HelperJob {
    /// Does the job in a new helper process, and blocks until that has ended. It needs no async runtime.
    pub fn run(&self, input: &[u8]) -> Result<Vec<u8>, HelperError> {
        self.run_until(input, &Stop::default())
    }

    /// As [`Self::run`], but it kills the helper once `stop` is set.
    pub fn run_until(&self, input: impl Read + Send, stop: &Stop) -> Result<Vec<u8>, HelperError> {
        let mut helper = self.start()?;
        let reply = self.exchange_in_time(&mut helper, input, stop);
        let status = helper.wait().map_err(not_started)?;
        let mut reply = reply?;
        match reply.first() {
            Some(&CONFINED) => reply.remove(0),
            Some(&NOT_CONFINED) => return Err(not_started(String::from_utf8_lossy(&reply[1..]))),
            Some(_) => return Err(HelperError::Garbled),
            None => return Err(not_started(format!("it ended before it was ready ({status})"))),
        };
        if reply.len() > self.limits.output_bytes {
            return Err(HelperError::TooMuchOutput);
        }
        if status.signal() == Some(libc::SIGXCPU) {
            return Err(HelperError::OutOfTime);
        }
        if !status.success() {
            return Err(HelperError::Died(status));
        }
        Ok(reply)
    }

    /// Like [`Self::run`], for a job whose output is JSON.
    pub fn run_json<T: DeserializeOwned>(&self, input: &[u8]) -> Result<T, HelperError> {
        serde_json::from_slice(&self.run(input)?).map_err(|_| HelperError::Garbled)
    }

    fn start(&self) -> Result<Child, HelperError> {
        // A program that does not dispatch would run its ordinary `main` as the helper, and might start another.
        let is_dispatched = JOBS.get().is_some_and(|jobs| jobs.iter().any(|job| job.name == self.name));
        if !is_dispatched {
            return Err(not_started(format!("this program did not pass the job {:?} to helper::dispatch", self.name)));
        }
        let program = this_program().map_err(not_started)?;
        let mut command = Command::new(&program);
        command.arg0("circlet").args([HELPER_FLAG, self.name]).env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().map_err(|error| not_started(format!("{}: {error}", program.display())))
    }

    /// Sends the input and reads the reply. However that ends, the helper has been killed when this returns.
    fn exchange_in_time(
        &self,
        helper: &mut Child,
        input: impl Read + Send,
        stop: &Stop,
    ) -> Result<Vec<u8>, HelperError> {
        let stdin = helper.stdin.take().expect("the helper's input is piped");
        let stdout = helper.stdout.take().expect("the helper's output is piped");
        let (sender, receiver) = mpsc::channel();
        let began = Instant::now();
        std::thread::scope(|scope| {
            let talk = move || sender.send(exchange(stdin, stdout, input, self.limits.output_bytes));
            let reply = match std::thread::Builder::new().spawn_scoped(scope, talk) {
                Ok(_) => loop {
                    match receiver.recv_timeout(crate::waiting::GLANCE) {
                        Ok(reply) => break reply,
                        Err(_) if stop.is_set() => break Err(HelperError::Stopped),
                        Err(_) if began.elapsed() > self.limits.timeout => break Err(HelperError::OutOfTime),
                        Err(_) => {}
                    }
                },
                Err(error) => Err(not_started(error)),
            };
            // This closes the helper's pipes, which frees the thread. A helper that has exited keeps its own status.
            let _ = helper.kill();
            reply
        })
    }
}

fn exchange(
    mut stdin: ChildStdin,
    stdout: ChildStdout,
    mut input: impl Read,
    max_output: usize,
) -> Result<Vec<u8>, HelperError> {
    // If the helper ends before it has read everything, its reply or its status says why.
    let _ = io::copy(&mut input, &mut stdin);
    drop(stdin);
    // The first byte is not output, and one byte past the limit shows that the limit was passed.
    let mut stdout = stdout.take((max_output as u64).saturating_add(2));
    let mut reply = Vec::new();
    stdout.read_to_end(&mut reply).map_err(|_| HelperError::Garbled)?;
    Ok(reply)
}

fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        // It leads to the running executable even after an upgrade has replaced or deleted the file.
        return Ok("/proc/self/exe".into());
    }
    std::env::current_exe()
}

fn not_started(cause: impl ToString) -> HelperError {
    HelperError::NotStarted(cause.to_string())
}

// The helper process.

fn serve(job: Option<&HelperJob>) -> Result<()> {
    close_inherited_descriptors();
    let mut reply = take_standard_output()?;
    let Some(job) = job else { return refuse(reply, "it has no such job") };
    if let Err(error) = limit_resources(&job.limits).and_then(|()| platform::restrict_this_process()) {
        return refuse(reply, &format!("{error:#}"));
    }
    // A thread's stack has exactly the size asked for. The main thread's depends on the limit that was inherited.
    let thread = std::thread::Builder::new().stack_size(job.limits.stack_bytes);
    let outcome = std::thread::scope(|scope| {
        let answer = || -> Result<()> {
            reply.write_all(&[CONFINED])?;
            let mut input = Vec::new();
            io::stdin().read_to_end(&mut input)?;
            Ok(reply.write_all(&(job.work)(&input))?)
        };
        thread.spawn_scoped(scope, answer).map(|thread| thread.join())
    });
    match outcome {
        Ok(Ok(answered)) => answered,
        Ok(Err(_panic)) => anyhow::bail!("the job panicked"),
        Err(error) => refuse(reply, &format!("cannot start a thread: {error}")),
    }
}

fn refuse(mut reply: &File, reason: &str) -> Result<()> {
    reply.write_all(&[NOT_CONFINED])?;
    reply.write_all(reason.as_bytes())?;
    anyhow::bail!("{reason}")
}

/// Closes all but the three standard streams. The caller may have inherited descriptors that stay open across an exec.
#[allow(unsafe_code, reason = "the descriptors have no owner in this process")]
fn close_inherited_descriptors() {
    #[cfg(target_os = "linux")]
    // SAFETY: `dispatch` runs first in the program, so no value owns any of these descriptors.
    if unsafe { libc::syscall(libc::SYS_close_range, 3u32, u32::MAX, 0u32) } == 0 {
        return;
    }
    // Linux before 5.9, and other systems. The limit may be a billion, too many to try one by one.
    const MOST_TRIED: u64 = 65_536;
    let end = getrlimit(Resource::Nofile).current.unwrap_or(MOST_TRIED).min(MOST_TRIED);
    for descriptor in 3..end as i32 {
        // SAFETY: as above.
        unsafe { libc::close(descriptor) };
    }
}

/// Keeps the pipe to the caller for the reply alone: what a library prints goes to standard error instead.
///
/// The pipe is never closed before the process exits. The caller kills the helper at the end of the reply, and must
/// find its exit status settled by then.
#[allow(unsafe_code, reason = "the standard library cannot redirect its own output")]
fn take_standard_output() -> io::Result<&'static File> {
    let reply = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: the call takes no pointer, and standard output stays an open descriptor.
    if unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Box::leak(Box::new(reply)))
}

#[allow(unsafe_code, reason = "the standard library has no alarm")]
fn limit_resources(limits: &HelperLimits) -> Result<()> {
    // The caller enforces the timeout. The alarm ends a helper whose caller has died.
    let alarm_seconds = u32::try_from(limits.timeout.as_secs().saturating_add(2)).unwrap_or(u32::MAX);
    // SAFETY: the call takes no pointer.
    unsafe { libc::alarm(alarm_seconds) };

    lower_limit(Resource::Core, 0, 0)?;
    // The soft limit sends SIGXCPU, which tells the caller the cause. The hard one kills a helper that survives it.
    lower_limit(Resource::Cpu, limits.cpu_seconds, limits.cpu_seconds.saturating_add(1))?;
    lower_limit(Resource::Stack, limits.stack_bytes as u64, limits.stack_bytes as u64)?;
    #[cfg(target_os = "linux")]
    {
        // This counts writable memory, threads' stacks included. A limit on address space would count the code too.
        let data_bytes = limits.memory_bytes.saturating_add(limits.stack_bytes) as u64;
        lower_limit(Resource::Data, data_bytes, data_bytes)?;
        // A core dump that the system pipes to a program ignores the limit on its size.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    Ok(())
}

/// Sets a resource limit, except where the inherited one is lower.
fn lower_limit(resource: Resource, soft: u64, hard: u64) -> Result<()> {
    let inherited = getrlimit(resource);
    let current = Some(soft.min(inherited.current.unwrap_or(u64::MAX)));
    let maximum = Some(hard.min(inherited.maximum.unwrap_or(u64::MAX)));
    setrlimit(resource, Rlimit { current, maximum }).with_context(|| format!("cannot set the {resource:?} limit"))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use std::hint::black_box;

    const LIMITS: HelperLimits = HelperLimits {
        cpu_seconds: 1,
        timeout: Duration::from_secs(60),
        memory_bytes: 32 << 20,
        stack_bytes: 1 << 20,
        output_bytes: 1 << 20,
    };

    pub const ECHO: HelperJob = HelperJob { name: "echo", limits: LIMITS, work: <[u8]>::to_vec };
    /// Does the deed that its input names.
    pub const DEED: HelperJob = HelperJob { name: "deed", limits: LIMITS, work: deed };
    pub const HURRIED: HelperJob = HelperJob {
        name: "hurried",
        limits: HelperLimits { timeout: Duration::from_millis(200), ..LIMITS },
        work: deed,
    };

    fn deed(input: &[u8]) -> Vec<u8> {
        let (verb, object) = str::from_utf8(input).unwrap().split_once(' ').unwrap();
        let amount = || if object == "endlessly" { u64::MAX } else { object.parse().unwrap() };
        let mut outcome = Ok(());
        match verb {
            "loop" => (0..amount()).for_each(|step| _ = black_box(step)),
            "allocate" => (0..amount()).for_each(|_| std::mem::forget(black_box(vec![1u8; 1024]))),
            "recurse" => recurse(amount()),
            "sleep" => std::thread::sleep(Duration::from_millis(amount())),
            "output" => return vec![b'a'; amount() as usize],
            "print" => io::stdout().write_all(b"noise\n").unwrap(),
            "panic" => panic!("{object}"),
            "thread" => std::thread::spawn(|| ()).join().unwrap(),
            "read" => outcome = File::open(object).map(drop),
            "create" => outcome = File::create(object).map(drop),
            "connect" => outcome = std::net::TcpStream::connect(object).map(drop),
            "execute" => outcome = Command::new(object).status().map(drop),
            "variable" if std::env::var_os(object).is_some() => {}
            "descriptor" if is_open(amount() as i32) => {}
            _ => outcome = Err(io::ErrorKind::NotFound.into()),
        }
        match outcome {
            Ok(()) => "done".into(),
            Err(error) => error.kind().to_string().into(),
        }
    }

    fn recurse(depth: u64) {
        if depth > 0 {
            recurse(black_box(depth - 1));
            black_box(depth);
        }
    }

    #[allow(unsafe_code, reason = "the descriptor may be closed")]
    fn is_open(descriptor: i32) -> bool {
        // SAFETY: the call takes no pointer and changes nothing.
        unsafe { libc::fcntl(descriptor, libc::F_GETFD) >= 0 }
    }

    fn in_helper(order: &str) -> Result<String, HelperError> {
        DEED.run(order.as_bytes()).map(|output| String::from_utf8(output).unwrap())
    }

    #[test]
    fn a_job_that_is_stopped_ends_and_frees_its_slot() {
        let (slots, stop) = (Slots::new(1), Stop::default());
        let slot = slots.take(&stop).unwrap();
        assert_eq!(DEED.run_until(&b"sleep 100"[..], &stop).unwrap(), b"done");
        drop(stop.on_drop());
        assert!(matches!(DEED.run_until(&b"sleep 50000"[..], &stop), Err(HelperError::Stopped)));
        assert!(matches!(slots.take(&stop), Err(HelperError::Stopped)));
        drop(slot);
        assert!(slots.take(&Stop::default()).is_ok());
    }

    #[test]
    fn input_and_output_may_be_empty_or_larger_than_a_pipe() {
        for length in [0, 1, LIMITS.output_bytes] {
            let input: Vec<u8> = (0..=u8::MAX).cycle().take(length).collect();
            assert!(ECHO.run(&input).unwrap() == input, "{length}");
        }
    }

    #[test]
    fn a_job_that_loops_or_waits_runs_out_of_time() {
        assert!(matches!(in_helper("loop endlessly"), Err(HelperError::OutOfTime)));
        assert_eq!(in_helper("loop 1000").unwrap(), "done");
        assert!(matches!(HURRIED.run(b"sleep endlessly"), Err(HelperError::OutOfTime)));
        assert_eq!(in_helper("sleep 1").unwrap(), "done");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_job_that_exhausts_its_memory_or_stack_or_panics_dies() {
        for (fatal, twin) in [
            ("allocate endlessly", "allocate 1000"),
            ("allocate 40000", "allocate 24000"),
            ("recurse endlessly", "recurse 100"),
            ("panic now", "thread once"),
        ] {
            let outcome = in_helper(fatal);
            assert!(matches!(outcome, Err(HelperError::Died(_))), "{fatal}: {outcome:?}");
            assert_eq!(in_helper(twin).unwrap(), "done", "{twin}");
        }
    }

    #[test]
    fn a_job_that_floods_its_output_fails() {
        let output = |length: usize| in_helper(&format!("output {length}"));
        assert!(matches!(output(LIMITS.output_bytes + 1), Err(HelperError::TooMuchOutput)));
        assert!(matches!(output(LIMITS.output_bytes * 16), Err(HelperError::TooMuchOutput)));
        assert_eq!(output(LIMITS.output_bytes).unwrap().len(), LIMITS.output_bytes);
    }

    #[test]
    fn what_a_job_prints_is_not_part_of_its_output() {
        assert_eq!(in_helper("print once").unwrap(), "done");
    }

    #[test]
    fn output_that_is_not_the_expected_json_is_garbled() {
        assert!(matches!(ECHO.run_json::<u32>(b"seven"), Err(HelperError::Garbled)));
        assert_eq!(ECHO.run_json::<u32>(b"7").unwrap(), 7);
    }

    #[test]
    fn a_job_that_was_not_dispatched_is_not_started() {
        let error = HelperJob { name: "unlisted", ..ECHO }.run(b"").unwrap_err();
        assert!(matches!(&error, HelperError::NotStarted(cause) if cause.contains("unlisted")), "{error}");
    }

    /// The twin of each refusal is the same deed, done in this process.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_job_reaches_no_file_socket_or_program() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        for order in [
            format!("read {}", file.path().display()),
            format!("create {}", file.path().display()),
            format!("connect {}", listener.local_addr().unwrap()),
            "execute /bin/true".into(),
        ] {
            assert_eq!(in_helper(&order).unwrap(), "permission denied", "{order}");
            assert_eq!(deed(order.as_bytes()), b"done", "{order}");
        }
    }

    #[test]
    fn a_job_inherits_no_variable_or_descriptor() {
        use std::os::fd::AsRawFd;
        // A high number, so that it is not the one which the helper takes for its reply.
        let descriptor = rustix::io::fcntl_dupfd_cloexec(tempfile::tempfile().unwrap(), 100).unwrap();
        rustix::io::fcntl_setfd(&descriptor, rustix::io::FdFlags::empty()).unwrap();
        for order in ["variable PATH".into(), format!("descriptor {}", descriptor.as_raw_fd())] {
            assert_eq!(in_helper(&order).unwrap(), "entity not found", "{order}");
            assert_eq!(deed(order.as_bytes()), b"done", "{order}");
        }
    }

    /// Does `work` in a thread for which, as for the processes that it starts, `call` fails with `errno`.
    #[cfg(target_os = "linux")]
    pub fn with_failing_call(call: i64, errno: i32, work: fn()) {
        let filter = crate::seccomp::compile([(call, Vec::new())].into(), errno).unwrap();
        let thread = std::thread::spawn(move || {
            seccompiler::apply_filter(&filter).unwrap();
            work();
        });
        thread.join().unwrap();
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn without_landlock_a_job_still_runs_within_its_limits() {
        with_failing_call(libc::SYS_landlock_create_ruleset, libc::ENOSYS, || {
            assert_eq!(crate::support(), crate::Support::None);
            assert_eq!(in_helper("allocate 1000").unwrap(), "done");
            assert!(matches!(in_helper("allocate 40000"), Err(HelperError::Died(_))));
        });
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn with_landlock_a_helper_that_cannot_confine_itself_does_no_work() {
        with_failing_call(libc::SYS_landlock_restrict_self, libc::EPERM, || {
            let error = ECHO.run(b"").unwrap_err();
            assert!(matches!(&error, HelperError::NotStarted(cause) if cause.contains("Landlock")), "{error}");
        });
    }
}
