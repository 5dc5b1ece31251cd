//! WGSL as Metal's and DirectX's languages. No compiler of either runs here, so this shows only
//! that wgpu would get as far as calling one.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use tracing::field::{Field, Visit};
use tracing_subscriber::layer::{Context, SubscriberExt};

/// Gives the HLSL, and panics if either writer fails. Metal has no `f64` and no atomics of 64 bits,
/// and DirectX no cooperative matrices, so a shader with those goes through the other writer alone.
pub fn translate(wgsl: &str) -> Option<String> {
    let module = naga::front::wgsl::parse_str(wgsl)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let validate =
        |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let checked = |language: &str, supported: Capabilities, absent: Capabilities| {
        validate(supported).inspect_err(|error| {
            assert!(
                validate(supported | absent).is_ok(),
                "{language} lacks something: {error:?}\n{wgsl}"
            );
        })
    };
    let absent = Capabilities::FLOAT64 | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS;
    if let Ok(info) = checked("MSL", msl::supported_capabilities(), absent) {
        let options = msl::Options { lang_version: (3, 0), ..Default::default() };
        let written = msl::write_string(&module, &info, &options, &Default::default());
        let (_, written) = written.unwrap_or_else(|error| panic!("MSL: {error}\n{wgsl}"));
        assert!(
            written.entry_point_names.iter().all(Result::is_ok),
            "{:?}",
            written.entry_point_names
        );
    }
    // The runtime adds floats with a loop where it must.
    let absent = Capabilities::COOPERATIVE_MATRIX | Capabilities::SHADER_FLOAT32_ATOMIC;
    let info = checked("HLSL", hlsl::supported_capabilities(), absent).ok()?;
    let (shader_model, immediates_target) = (hlsl::ShaderModel::V6_6, Some(Default::default()));
    let (options, mut text) =
        (hlsl::Options { shader_model, immediates_target, ..Default::default() }, String::new());
    let written =
        hlsl::Writer::new(&mut text, &options, &Default::default()).write(&module, &info, None);
    let written = written.unwrap_or_else(|error| panic!("HLSL: {error}\n{wgsl}"));
    assert!(written.entry_point_names.iter().all(Result::is_ok), "{:?}", written.entry_point_names);
    Some(text)
}

/// From now on, translates each shader that any GPU compiles. Gives their count.
pub fn translate_all() -> &'static AtomicUsize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);

    struct Translator;

    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Translator {
        fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
            event.record(&mut Self);
        }
    }

    impl Visit for Translator {
        fn record_str(&mut self, field: &Field, text: &str) {
            if field.name() == "wgsl" {
                translate(text);
                COUNT.fetch_add(1, Relaxed);
            }
        }

        fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
    }

    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Translator))
        .unwrap();
    &COUNT
}
