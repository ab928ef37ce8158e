# `sam build` calls these from the project's root, with ARTIFACTS_DIR set.
LAYERS = FunctionsLayer CoreLayer ConfigLayer DashboardLayer
FUNCTIONS = Parser Dispatcher Poller Reporter DashboardFunction
TARGETS = $(addprefix build-,$(LAYERS) $(FUNCTIONS))

.PHONY: $(TARGETS)
$(TARGETS):
	@python="$$(sh layers/find-python)" && "$$python" -I -B layers/build.py $(@:build-%=%) "$(ARTIFACTS_DIR)"
