# Called by `sam build`.
.PHONY: build-ConfigLayer
build-ConfigLayer:
	mkdir -p "$(ARTIFACTS_DIR)/python/bellpull_config"
	cp bellpull.toml "$(ARTIFACTS_DIR)/python/bellpull_config/"
