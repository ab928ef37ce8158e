# `sam build` calls these from the project's root, with ARTIFACTS_DIR set.
TARGETS = $(addprefix build-,FunctionsLayer CoreLayer ConfigLayer Parser Dispatcher Poller Reporter)

.PHONY: $(TARGETS)
$(TARGETS):
	@python="$$(sh layers/find-python)" && "$$python" -I -B layers/build.py $(@:build-%=%) "$(ARTIFACTS_DIR)"
