//! Each file in `ui/` holds its whole error output, so that a worse message shows in review.

#[test]
fn mistakes_give_one_error_at_their_token() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
