"""For each family of tool, the cause is picked from the middle of a noisy log."""

from textwrap import dedent

import pytest

from bellpull.config import Repo
from bellpull.rules.excerpts import Excerpter

BEFORE = "[Pipeline] sh\n+ ./ci/build.sh\nWARNING: could not read the cache, an error occurred\n" + "".join(
    f"   Compiling error-chain v0.{number}.0\n" for number in range(60)
)
AFTER = (
    "".join(f"wrote report {number} to out/\n" for number in range(40))
    + "make: *** [Makefile:9: ci] Error 2\n+ docker rm db\nError: No such container: db\n"
    + "[Pipeline] End of Pipeline\nERROR: script returned exit code 2\nFinished: FAILURE\n"
)

#: `»` marks the cause, which runs to the end of its line.
OUTPUTS = {
    "gcc": """
        a.c:3:1: warning: unused variable 'n'
        In file included from b.c:2:
        »b.h:7:5: error: unknown type name 'size'
        b.h:9:1: error: expected ';' before '}' token""",
    "nvcc": """
        »kernel.cu(12): error: identifier "tid" is undefined
        1 error detected in the compilation of "kernel.cu".""",
    "msvc": "»C:\\src\\a.cpp(3,9): error C2065: 'x': undeclared identifier",
    "ninja": """
        FAILED: obj/a.o
        c++ -Werror -c a.cc -o obj/a.o
        »a.cc:1:10: fatal error: 'b.h' file not found
        ninja: build stopped: subcommand failed.""",
    "ld": """
        /usr/bin/ld: a.o: in function `main':
        »a.c:(.text+0x5): undefined reference to `run'
        collect2: error: ld returned 1 exit status""",
    "cmake": """
        CMake Error at CMakeLists.txt:4 (message):
          »CUDA 12 is required.
        Call Stack (most recent call first):
          cmake/Cuda.cmake:8 (include)
        -- Configuring incomplete, errors occurred!""",
    "bazel": """
        »ERROR: /ws/BUILD:3:10: no such target '//lib:io'
        FAILED: Build did NOT complete successfully""",
    "rustc": """
        »error[E0308]: mismatched types
         --> src/main.rs:2:18
        error: could not compile `app` due to previous error""",
    "cargo test": """
        test errors::are_shown ... ok
        test sums::adds ... FAILED
        failures:
        ---- sums::adds stdout ----
        thread 'sums::adds' panicked at src/sums.rs:9:5:
        »assertion `left == right` failed
        test result: FAILED. 1 passed; 1 failed""",
    "go build": "# example.test/app\n»./main.go:8:2: undefined: serve",
    "go test": """
        --- FAIL: TestSum (0.00s)
            »sum_test.go:11: got 3, want 4
        FAIL
        FAIL\texample.test/app\t0.01s""",
    "go panic": "»panic: runtime error: index out of range\n\ngoroutine 1 [running]:\n\t/a/main.go:8 +0x1d",
    "maven compiler": """
        [ERROR] COMPILATION ERROR :
        [ERROR] »/ws/A.java:[3,8] cannot find symbol
        [INFO] BUILD FAILURE
        [ERROR] Re-run Maven using the -X switch to enable full debug logging.""",
    "surefire": """
        [ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0 <<< FAILURE! - in SumTest
        [ERROR] adds(SumTest)  Time elapsed: 0.01 s  <<< FAILURE!
        »java.lang.AssertionError: expected:<4> but was:<3>
        \tat SumTest.adds(SumTest.java:9)""",
    "gradle": """
        FAILURE: Build failed with an exception.
        * What went wrong:
        Execution failed for task ':app:jar'.
        > »Entry a.txt is a duplicate but no strategy has been set.
        * Try:
        BUILD FAILED in 3s""",
    "kotlin": "»e: /ws/A.kt: (3, 5): Unresolved reference: run\n> Task :compileKotlin FAILED",
    "a chain of Java exceptions": """
        Exception in thread "main" java.lang.IllegalStateException: cannot start
        \tat a.Main.main(Main.java:3)
        »Caused by: java.net.BindException: Address already in use
        \t... 1 more""",
    "scalatest": "[info] - adds *** FAILED ***\n[info]   »3 did not equal 4 (SumSpec.scala:9)",
    "clojure.test": "»FAIL in (adds) (sum_test.clj:7)\nexpected: (= 4 (add 1 2))\n  actual: (not (= 4 3))",
    "dotnet test": """
          Failed Sums.Adds [3 ms]
          Error Message:
           »Assert.Equal() Failure: Values differ
        Failed!  - Failed:     1, Passed:     8""",
    "python": """
        Traceback (most recent call last):
          File "run.py", line 3, in <module>
            raise_error(connect())
        »socket.gaierror: [Errno -2] Name or service not known""",
    "pytest": """
        ================= FAILURES =================
        _________________ test_sum _________________
        >       assert add(1, 2) == 4
        E       »assert 3 == 4
        ========= 1 failed, 8 passed in 2s =========""",
    "pip": "»ERROR: No matching distribution found for torch==9",
    "flake8": "»app/a.py:3:1: F401 'os' imported but unused",
    "sphinx": "Warning, treated as error:\n»docs/a.rst:3:undefined label: setup",
    "tsc": "»src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "eslint": "/ws/a.js\n  »3:7  error  'x' is not defined  no-undef\n✖ 1 problem (1 error, 0 warnings)",
    "jest": """
        FAIL src/sum.test.js
          ● sum › adds
            »expect(received).toBe(expected)
            Expected: 4
            Received: 3
        Tests:       1 failed, 8 passed, 9 total""",
    "mocha": """
            1) adds
            ✓ reports an error
          1 failing
          1) adds:
             »AssertionError: expected 3 to equal 4
        npm ERR! Test failed.  See above for more details.""",
    "npm": "npm ERR! code E404\nnpm ERR! »404 Not Found - GET https://registry.test/left-pad",
    "rspec": """
        Pending: (Failures listed here are expected and do not affect your suite's status)
          1) Sum carries
             # Not yet implemented
        Failures:
          1) Sum adds
             »Failure/Error: expect(add(1, 2)).to eq(4)
        9 examples, 1 failure, 1 pending""",
    "phpunit": "There was 1 failure:\n1) SumTest::testAdds\n»Failed asserting that 3 is 4.\nFAILURES!",
    "perl": "#   Failed test 'adds'\n»#   at t/sum.t line 9.\nResult: FAIL",
    "elixir": "»** (CompileError) lib/a.ex:3: undefined function run/0",
    "ghc": "src/A.hs:3:7: error:\n    »Variable not in scope: run",
    "swift": "»/ws/A.swift:3:7: error: cannot find 'run' in scope\n** BUILD FAILED **",
    "R": "»Error in library(sums) : there is no package called 'sums'\nExecution halted",
    "lua": "»lua: sum.lua:3: attempt to call a nil value (global 'run')\nstack traceback:",
    "latex": "»! Undefined control sequence.\nl.7 \\sectoin",
    "googletest": """
        [ RUN      ] Sum.Adds
        sum_test.cc:9: Failure
        »Value of: Add(1, 2) == 4
          Actual: false
        [  FAILED  ] Sum.Adds (0 ms)""",
    "a sanitizer": "»==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60",
    "TAP": "ok 1 handles errors\n»not ok 2 adds\nok 3 subtracts",
    "shellcheck": "In run.sh line 3:\nrm $file\n   »^---^ SC2086: Double quote to prevent globbing.",
    "a link checker": "[✓] https://a.test/errors\n»[✖] https://b.test/gone",
    "a list of links": "Issues:\n  »1. [L12] 404 https://b.test/gone",
    "a quality gate": "[PMD] »Setting build status to UNSTABLE since 45 warnings exceed the threshold 5",
    "sbt": "[error] »/ws/A.scala:3:7: not found: value run\n[error] (Compile / compile) Compilation failed",
    "terraform": "»│ Error: Unsupported argument\n│   on main.tf line 3",
    "git": "»fatal: couldn't find remote ref refs/heads/gone",
    "apt": "»E: Unable to locate package libfoo-dev",
    "a shell": "»./ci/build.sh: line 4: cmkae: command not found",
    "powershell": """
        »run : The term 'run' is not recognized as the name of a cmdlet.
        At line:1 char:1
        + run all""",
    "buildkit": """
        #8 [3/4] RUN make
        #8 0.412 »a.c:1:1: error: expected identifier
        #8 ERROR: process "/bin/sh -c make" did not complete successfully: exit code: 2""",
    "a full disk": "»tar: out.tar: Cannot write: No space left on device\ntar: Error is not recoverable",
    "a GPU": "»torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
}


@pytest.mark.parametrize("tool", OUTPUTS)
def test_the_cause_is_the_tools_own_message(tool):
    output = dedent(OUTPUTS[tool])
    cause = output.partition("»")[2].partition("\n")[0]
    excerpt = Excerpter(Repo.model_construct(), str).of_log(f"{BEFORE}{output.replace('»', '')}\n{AFTER}")
    assert cause in excerpt.cause
    assert cause in excerpt.text
    assert excerpt.cause in excerpt.error_lines
    assert not any(word in line for line in excerpt.error_lines for word in ("make:", "container", "cache"))
