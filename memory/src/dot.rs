//! The dot product of signed bytes, in which a search by meaning spends most of its time.

/// The slices must have the same length, and `query` must hold no -128, which the AVX2 code cannot negate.
#[allow(unsafe_code, reason = "the processor's features are known only at run time")]
pub(crate) fn dot(stored: &[u8], query: &[u8]) -> i32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: AVX2 was detected just above.
        return unsafe { avx2_dot(stored, query) };
    }
    plain_dot(stored, query)
}

fn plain_dot(stored: &[u8], query: &[u8]) -> i32 {
    stored.iter().zip(query).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[allow(unsafe_code, reason = "vector registers are loaded and read as plain bytes")]
fn avx2_dot(stored: &[u8], query: &[u8]) -> i32 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    let (stored_blocks, stored_rest) = stored.as_chunks::<32>();
    let (query_blocks, query_rest) = query.as_chunks::<32>();
    let mut sums = _mm256_setzero_si256();
    for (a, b) in stored_blocks.iter().zip(query_blocks) {
        // The next vectors follow in the file, and the processor does not read ahead across a page by itself.
        _mm_prefetch::<_MM_HINT_T0>(a.as_ptr().wrapping_add(2048).cast());
        // SAFETY: any 32 bytes are a valid register.
        let (a, b) = unsafe { (transmute::<[u8; 32], __m256i>(*a), transmute::<[u8; 32], __m256i>(*b)) };
        // The instruction multiplies unsigned by signed bytes, so it gets |a|, and b with the sign of a applied.
        let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a));
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
    // SAFETY: any register is eight valid integers.
    let lanes = unsafe { transmute::<__m256i, [i32; 8]>(sums) };
    lanes.iter().sum::<i32>() + plain_dot(stored_rest, query_rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_values_gives_the_plain_product_at_every_remainder() {
        for a in i8::MIN..=i8::MAX {
            for b in -i8::MAX..=i8::MAX {
                let length = 32 + usize::from(b.cast_unsigned() % 64);
                let found = dot(&vec![a.cast_unsigned(); length], &vec![b.cast_unsigned(); length]);
                assert_eq!(found, i32::from(a) * i32::from(b) * length as i32);
            }
        }
    }

    #[test]
    fn each_value_meets_its_own_partner() {
        let series = |step: usize| (0..389).map(|at| (at * step % 127) as u8).collect::<Vec<_>>();
        assert_eq!(dot(&series(7), &series(31)), plain_dot(&series(7), &series(31)));
    }
}
