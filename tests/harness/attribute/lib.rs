//! See `wgweave-harness`.

use proc_macro::TokenStream;

/// Exports the function to the page, under its path.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let words = function.clone().into_iter().map(|token| token.to_string());
    let name = words.skip_while(|word| word != "fn").nth(1).expect("a test is a function");
    let export = format!(
        r#"const _: () = {{
            #[unsafe(export_name = concat!("test ", module_path!(), "::{name}"))]
            extern "C" fn exported() {{
                ::wgweave_harness::run({name});
            }}
        }};"#
    );
    // clippy allows this in what it knows to be a test.
    let [before, after] = ["#[allow(clippy::eq_op)]", &export].map(|it| it.parse().unwrap());
    TokenStream::from_iter([before, function, after])
}
