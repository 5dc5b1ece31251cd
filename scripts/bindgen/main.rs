//! Does as `wasm-bindgen --target web`, and builds in a fraction of its time.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let [program, folder, options @ ..] = &arguments[..] else {
        return Err("usage: bindgen PROGRAM.wasm FOLDER [--remove-name-section]".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(program).out_name("program").web(true)?.omit_default_module_path(false);
    bindgen.remove_name_section(options.iter().any(|it| it == "--remove-name-section"));
    Ok(bindgen.generate(folder)?)
}
