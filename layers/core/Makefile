# Called by `sam build`. Binary wheels for Lambda's platform need neither Docker nor Lambda's Python.
PYTHON ?= python3
TARGET = $(ARTIFACTS_DIR)/python
# pip does not infer older tags from a newer one. Amazon Linux 2023 has glibc 2.34.
PLATFORMS = manylinux_2_34 manylinux_2_28 manylinux_2_26 manylinux_2_24 manylinux2014

.PHONY: build-CoreLayer
build-CoreLayer:
	$(PYTHON) -m pip install --quiet --requirement requirements.txt --target "$(TARGET)" \
		--no-deps --no-compile --only-binary :all: --python-version 3.13 \
		$(PLATFORMS:%=--platform %_aarch64)
	cp -R bellpull "$(TARGET)/"
	rm -rf "$(TARGET)/bin"
	find "$(TARGET)" -name __pycache__ -prune -exec rm -rf {} +
