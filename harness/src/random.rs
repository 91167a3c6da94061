//! Random bytes for secrets and names.

/// `bytes` bytes from the system's generator, in hexadecimal.
pub fn hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a random number generator");
    hex::encode(random)
}
