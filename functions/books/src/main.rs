//! The `books` Lambda function.

fn main() -> Result<(), preflight_http::Error> {
    preflight_http::run(|settings| Ok(preflight_books::routes(settings, &preflight_outside::Outside::real())))
}
