import os

os.environ.update(LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1", OTEL_SDK_DISABLED="true")
for name in ("PREFLIGHT_URL", "PREFLIGHT_TOKEN"):
    os.environ.pop(name, None)
