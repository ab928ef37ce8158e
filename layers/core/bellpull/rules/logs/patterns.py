"""The built-in rules that say what a line of a log means.

The first rule that matches a line decides. A rule describes a tool or a general shape, never one project.
Patterns have no capturing groups, and repeat nothing without a bound where that could make them slow.
"""

from bellpull.rules.logs.roles import Role, Rule

_FILE = r"(?:[A-Z]:)?[^\s:(]{1,250}+"
#: `src/a.c:3:7: `, `a.cs(3,7): ` or `A.java:[3,7] `.
_PLACE = rf"{_FILE}(?:: ?\d++(?:[:.-]\d++){{0,3}}+:?| ?\(\d++(?:[,:] ?\d++){{0,3}}+\) ?:?|:\[\d++,\d++\]) "
#: Without the word "error" after it, a place is told from a time or a host by its file's suffix.
_PLACE_WITH_A_SUFFIX = rf"(?=(?:[A-Z]:)?(?:[^\s:(.]{{0,250}}+\.){{1,20}}+[A-Za-z]\w{{0,9}}+ ?[:(]){_PLACE}"

# The formatter would give each part of a pattern a line of its own, and hide the table's shape.
# fmt: off

# What runs after the stages, whether they failed or not.
POST_BEGINS = Rule("the post actions begin", Role.STEP_FAILED, is_shown=False,
                   starts=r"\[Pipeline\] \{ \(Declarative: Post Actions|Performing Post build task")

# The course of the build.
_COURSE = (
    # `ERROR: script returned exit code 2`, `Build step 'Execute shell' marked build as failure`
    Rule("a step failed", Role.STEP_FAILED,
         starts=r"(?:ERROR: |hudson\.AbortException: )?script returned exit code|Failed in branch "
                r"|Build step .{1,80} (?:marked build as|changed build result to)|ERROR: Job failed"
                r"|(?:Error: |##\[error\])?Process completed with exit code|Exited with code",
         contains=(r"\" exited with [1-9]\d*\.$", r"\" failed and exited with ")),
    # `Stage "Test" skipped due to earlier failure(s)`
    Rule("Jenkins leaves the stages", Role.STEP_FAILED, is_shown=False,
         starts=r"Stage .{1,200} skipped due to earlier|Error when executing \w+ post condition"),
    POST_BEGINS,
    Rule("the pipeline ended", Role.PIPELINE_ENDED, is_shown=False, starts=r"\[Pipeline\] End of Pipeline"),
    # `Cancelling nested steps due to timeout`
    Rule("the build was interrupted", Role.INTERRUPTED, 0.8,
         starts=r"Sending interrupt signal|Cancelling nested steps|Aborted by |Build timed out"
                r"|Build was aborted|Timeout has been exceeded|No output has been received"
                r"|The job exceeded the max|The log length has exceeded"),
    # `The command "make" exited with 0.`
    Rule("a step passed", Role.STEP_PASSED, contains=(r"\" exited with 0\.$",)),
    # `+ docker rm -f db`
    Rule("a command that tidies up", Role.CLEAN_UP,
         starts=r"[$+]{1,4} (?:sudo )?(?:rm|rmdir|p?kill|killall|umount|\S{0,80}clean_?up\S*"
                r"|(?:docker|podman|kubectl)[ -](?:\S++ ){0,6}"
                r"(?:rmi?|stop|kill|down|prune|delete|logs|logout))(?: |$)"),
    # `+ make -j8`, `Step 3/9 : RUN make`, `C:\ws>msbuild`
    Rule("a command, as a shell echoes it", Role.COMMAND,
         starts=r"(?:\$|\+{1,4}) [\w./'\"\[:(]|Step \d+/\d+ : |\[\S+\] \$ |[A-Z]:\\[^>]{0,200}+>\w"),
    # `Pending:`, `There were 2 skipped tests:`, `=== warnings summary ===`
    Rule("a list of what did not fail", Role.HARMLESS_HEADING,
         starts=r"Pending:|There (?:was|were) \d+ (?:skipped|incomplete|risky)"
                r"|=+ (?:warnings summary|slowest)"),
)

# Lines that are never shown.
_BOILERPLATE = (
    Rule("Jenkins's own lines", Role.BOILERPLATE, is_shown=False,
         starts=r"\[Pipeline\]|Finished: [A-Z_]+$|Stage .{1,200} skipped due to|Post stage$|Terminated$"
                r"|Recording test results|Archiving artifacts|Notifying upstream|Sending e-?mails? to"
                r"|Running (?:shell|batch) script|(?:Also: +)?org\.jenkinsci\.\S+ErrorAction"
                r"|GitHub has been notified|No suitable checks publisher|channel stopped$"
                r"|Archiving /\S+ to /|Deleting project workspace|Deferred wipeout|Checking console output"),
    # `Re-run Maven using the -X switch`, `npm ERR! A complete log of this run can be found in:`
    Rule("a tool's standing advice", Role.BOILERPLATE, is_shown=False,
         starts=r"To see the full stack trace|Re-run Maven|For more information about|\[Help \d\]|-> \[Help"
                r"|After correcting the problems|mvn <\w+> -rf|http://cwiki\.apache|Please refer to "
                r"|\* (?:Try:|Get more help)|(?:> )?(?:Run with --|Get more help)|Deprecated Gradle features"
                r"|note: [Rr]un with `RUST_BACKTRACE|To learn more, run|\(See full trace by"
                r"|A complete log of this run|This is (?:probably not|most likely) a problem with"
                r"|/\S{1,200}/(?:_logs/\S+|npm-debug)\.log$|info Visit https|Make sure you have the latest"
                r"|If you do, this is most likely|not with npm itself|Tell the author that|You can get their"
                r"|You can get information on how|Or if that isn't available|npm (?:bugs|owner ls) "
                r"|There is likely additional logging|Please include the following file"
                r"|g?make(?:\[\d+\])?: (?:Entering|Leaving) directory|note: This error originates from a sub"
                r"|Your build has been stopped"),
    # `-----------`, `Total time: 37 s`, `core ........ SUCCESS [1.2 s]`
    Rule("a ruler, or Maven's closing table", Role.BOILERPLATE, is_shown=False,
         starts=r"[-=*_#─━═⎯+| ]++$|Total time: |Finished at: |Final Memory: |Reactor Summary",
         contains=(r"\.\. SUCCESS \[", r"\.\. SKIPPED$")),
)

# Lines that may have the words of an error, but are not the cause.
_NOT_CAUSES = (
    # `make: *** [all] Error 2`, `BUILD FAILED`, `npm ERR! code ELIFECYCLE`
    Rule("a tool gives up", Role.GAVE_UP, 0.2,
         starts=r"(?:\w{1,10}-|g)?make(?:\.exe)?(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting)|Target )"
                r"|ninja: build stopped|(?:FAILED: )?(?:BUILD|TEST|Build) (?:FAIL|did NOT)"
                r"|FAILURE: Build |(?:FAIL|FAILED|FAILURES|ERRORS)!?$|FAIL\t|[Ee]xit status \d|errno \d"
                r"|code (?:E[A-Z\d]+|\d+)$|\S+@\d\S* \S+: `|Failed at the \S+ \S* ?script"
                r"|(?i:error:? )?(?i:command (?:failed with exit|errored out)|aborting due to"
                r"|could not compile|build failed|test failed, to|compilation (?:failed|terminated)"
                r"|one or more tests failed|process exited with)|Test failed\.  See above"
                r"|\d+ errors? generated|collect2(?:\.exe)?: |Errors while running CTest|rake aborted!"
                r"|-- Configuring incomplete|Aborted due to warnings|ERROR: InvocationError|Execution halted"
                r"|Execution failed for task|(?:> Task )?:\S+ FAILED$|error: subprocess-exited"
                r"|(?:ERROR: )?(?:failed to solve: )?process \".*did not complete|The command [\"']"
                r"|Tests failed\.$|The following build commands failed|Required context class"
                r"|org\.jenkinsci\.\S+(?:MissingContextVariable|FlowInterrupted)Exception",
         contains=(r"recipe for target .{1,200} failed", r"\. FAILURE \[", r"linker command failed",
                   r"returned non-zero exit status", r"There (?:are test failures|were failing tests)",
                   r"Compilation fail(?:ure|ed):?$", r"TestsFailedException", r"Use --force to continue",
                   r"\*\* (?:BUILD|TEST) FAILED \*\*")),
    # `Tests run: 9, Failures: 0`, `3 passed, 0 failed`
    Rule("a count of no failures", Role.PROGRESS,
         starts=r"Tests run: \d+, Failures: 0(?!, Errors: [1-9])|[Tt]est result: (?:ok|PASS)"
                r"|0 (?i:errors?|fail)|\W{0,2}(?i:x?fail(?:ed|ures)?|errors?):? +0$",
         contains=(r" 0 fail(?:ed|ures)(?!, [1-9]\d* error)", r"Failed: 0(?!, Errors: [1-9])",
                   r"failed 0\b")),
    # `Tests run: 9, Failures: 1`, `2 failing`, `=== 1 failed, 8 passed in 2s ===`
    Rule("a count of failures", Role.SUMMARY, 0.35,
         starts=r"(?:=++ |[✖✗] |\*\*\* |\()?(?:Found )?\d++ (?:\w++ )?"
                r"(?i:fail(?:ed|ing|ures?)|errors?|problems?|error\(s\))(?:$|[ ,.)])"
                r"|(?:Tests?(?: run| Suites)?:|[Tt]est result|Total tests|Executed \d+)"
                r".{0,80}(?i:fail|error)"
                r"|\d++%? (?:tests?|examples?|runs?|specs?|doctests?|scenarios?|passed|total)\b"
                r".{0,80}(?:fail|error)|FAILED \((?:fail|err)|Failed \d+/\d+ |Result: FAIL"
                r"|\d+ files? inspected, \d|.{0,20}Found \d+ violation"
                r"|Failed[:!] +(?:Total|\d|- Failed)|Status: \d+ (?:ERROR|WARNING)|# (?i:fail|error):? +\d"),
    # `ok 7 - rejects errors`, `✓ fails safely`, `Compiling thiserror v1.0`, `45% [====>  ]`
    Rule("a test passed, or work goes on", Role.PROGRESS,
         starts=r"ok\s|[✓✔√]|\[[✓+]\] |PASS|SKIP|XFAIL|--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE)|Passed "
                r"|\[ +(?:OK|RUN|PASSED|SKIPPED) +\]|Test [Cc]ase .{1,300} (?:passed|started)"
                r"|(?:Download(?:ing|ed)|Compiling|Installing|Fetching|Collecting|Unpacking|Setting up"
                r"|Selecting|Preparing to|Resolving|Receiving|Counting|Compressing|Requirement already"
                r"|Extracting|copying|creating|inflating|checking|Get:\d+|Progress"
                r"|-- (?:Looking for|Performing Test|Installing))[ :](?!.{0,300}(?:failed|error:))"
                r"|\[ *\d++(?:%|/\d++| of \d++)\] |\d{1,3}(?:\.\d+)?%|[0-9a-f]{12}: [A-Z]"
                r"|[.sSxX]{5,}+(?:$| )|not ok .{0,300}# (?i:todo|skip)",
         contains=(r"\.\.\. ?(?:ok|OK|ignored|skipped)\b", r"PASSED(?:$| )", r"Passed +\d", r"XFAIL",
                   r"SKIPPED", r"B/s\b")),
    # `at a.B.c(B.java:3)`, `File "a.py", line 3`, `from a.rb:3:in 'b'`, `--> src/a.rs:3:7`
    Rule("a frame of a stack trace", Role.FRAME,
         starts=r"at \S.{0,400}[)\d\]>]$|File \"[^\"]++\", line \d++(?:, in |$)|\.\.\. \d+ (?:more|common)"
                rf"|(?:from |# )?{_FILE}:\d++(?::in [`'][^']*+'|: in \S.{{0,100}}|: \(test\)| \+0x\w++|)$"
                r"|--> |\d+: +0x|(?:In file included )?from \S+:\d+[,:]|Error Trace:"
                r"|\(\w+[ \d.]*\) \S+:\d+: |\S+:\d+ \(\w+\)$"),
    # `a.c:3:7: warning: unused`, which some builds take for an error
    Rule("a compiler's or linter's warning", Role.WARNING, 0.3,
         starts=rf"{_PLACE}[Ww]arning\b|\d+:\d+(?:-\d+:\d+)? +(?:warning|⚠) "),
    # `WARNING: …`, `DeprecationWarning: …`, `No Gemfile found, skipping`
    Rule("another warning, or a fault that a tool gets over", Role.WARNING, 0.15,
         starts=rf"(?:{_PLACE})?(?:[Ww]arning|WARN(?:ING)?|note|Note|NOTE|hint|help|[Ww](?=: ))\b"
                r"(?!: DATA RACE|: \w+Sanitizer|, treated as error)|[\w.-]{1,40}+: (?i:warning)"
                r"|(?:PHP )?Deprecated: |DEPRECATION",
         phrases=", skipping|, ignoring|will retry|retrying in|falling back",
         contains=(r"Warning: ", r"\(ignored\)$")),
)

# `a.c:3:7: error: …`, `a.ts(3,7): error TS2304: …`, `error[E0425]: …`, `! Undefined control sequence.`
COMPILER_ERROR = Rule(
    "a compiler's or linter's error", Role.ERROR, 1, is_fatal=True,
    starts=rf"(?:\S{{1,2}} +)?{_PLACE}(?:- )?(?:[Ff]atal )?(?:[Ee]rror|ERROR)\b"
           rf"|error(?:\[\w+\]| [A-Z]+\d+):|e: \S|[❌⨯] |\d+:\d+ +(?:error|[✖×]) |{_FILE}:\[\d+,\d+\] "
           r"|\*\* \(\w[\w.]*\) |! (?:[A-Z]\w+ .*\.$|LaTeX)|Module not found: |\d+ \| ERROR +\|"
           r"|WorkflowScript: \d+: |E\d{2,4}: ",
    contains=(r"error [A-Z]{1,6}\d+ ?:", r"syntax error\b"))
# `a.py:3:1: E302 expected 2 blank lines`, `a.go:3: undefined: b`, `would reformat a.py`
FINDING = Rule(
    "a finding at a place in a file", Role.ERROR, 0.6,
    starts=rf"(?:[\w.-]{{1,20}}+: )?{_PLACE_WITH_A_SUFFIX}\s*+\S|[Ww]ould reformat|Diff in \S"
           r"|\^-*\^? SC\d|diff (?:--git|-u)|File \"[^\"]++\", line \d+, characters|[\w./-]++:\d++:[A-Z]",
    contains=(r"line \d+, col(?:umn)? \d", r" at \S{1,200} line \d+[.,]", r"\.\.\.\.Failed$"))
# `--- FAIL: TestA`, `1) ATest::b`, `not ok 3`, `● a › b`, `____ test_a ____`
TEST_REPORT = Rule(
    "a failed test's report", Role.FAILED_TEST, 1,
    starts=r"--- FAIL|(?:FAIL|ERROR)(?:: \S+| in) \(|\d{1,3}\) (?!warn)\S|not ok\b|● (?!Console)"
           r"|_{3,}+ \S.* _{3,}$|---- \S.* ----$|(?:Failure|Error):$|• (?:Failure|\[FAILED)|\[Fail\] "
           r"|#\s+Failed test|[─—-]{2,}+ (?:\d+\. )?(?:Failure|Error)\b|Test Failed|Failed \S+ \["
           r"|(?:Failure|Error) (?:→|->) |\[-\] \S|\*\*\* Failed!"
           rf"|{_FILE}:\d+: (?:Failure|FAILED:)$",
    contains=(r"<<< (?:FAILURE|ERROR)!", r"\*\*\* FAILED \*\*\*", r"\[FAIL\]$", r"\*failed\*",
              r"failed on line \d"))
# `[  FAILED  ] A.b`, `test a ... FAILED`, `✗ adds up`
TEST_NAME = Rule(
    "a failed test's name", Role.FAILED_TEST, 0.7,
    starts=r"\[ *(?:FAIL(?:ED)?|TIMEOUT|[✖✗]) *\]|(?:FAIL(?:ED|URE)?|FAIL!|Failed:)[ :]|[✗✘✕✖×] |rspec \./"
           r"|\d+ - \S+ \((?:Failed|SEGFAULT|Timeout)|Test [Cc]ase .{1,300} failed",
    contains=(r"FAIL(?:ED)?(?:$|!|:| +[\[(]| in \d)", r"ERROR(?<=[ .]ERROR)$", r"\[E\]$",
              r"\*\*\*(?:Failed|Exception|Timeout)"))
# `Traceback (most recent call last):`
TRACEBACK = Rule("a Python traceback", Role.HEADING, 0.75, starts=r"Traceback \(most recent call")

# Errors, beginning with the most specific.
_ERRORS = (
    Rule("a fault of the machine or the network", Role.ERROR, 0.9,
         phrases="no space left on device|out of memory|cannot allocate memory|disk quota exceeded|oomkilled"
                 "|could not resolve host|temporary failure in name resolution|too many open files"
                 "|error while loading shared libraries|pull access denied|toomanyrequests"
                 "|cannot connect to the docker daemon|error response from daemon|agent was removed"
                 "|agent went offline|seems to be removed or offline|channelclosedexception"),
    # `panic: runtime error`, `ERROR: AddressSanitizer: …`, `Segmentation fault (core dumped)`
    Rule("a crash", Role.ERROR, 0.9, is_fatal=True,
         starts=r"panic: |fatal error: |(?:==\d+== ?)?(?:ERROR|WARNING|SUMMARY): (?:\w+Sanitizer|DATA RACE)"
                r"|terminate called|what\(\): |Fatal Python error|Killed$|(?:PHP )?(?:Fatal|Parse) error: "
                r"|==\d+== Invalid (?:read|write|free)",
         contains=(r"Segmentation fault", r"\(core dumped\)", r"Killed  ", r"Assertion [`'].{1,300} failed")),
    COMPILER_ERROR,
    Rule("a linker's error", Role.ERROR, 1, is_fatal=True,
         phrases="undefined reference to|undefined symbol:|multiple definition of|ld: cannot find"
                 "|duplicate symbol|ld: library not found"),
    TEST_REPORT,
    # `AssertionError: …`, `E   assert 1 == 2`, `Expected 1 to be 2`, `Failed asserting that …`
    Rule("a failed assertion", Role.ERROR, 0.9,
         starts=r"E {3,}+\S|[Aa]ssert(?:ion|\.\w+\(\))? ?(?:`.{1,200}` |with \S+ )?[Ff]ail"
                r"|[Ee]xpected\b.{0,300}(?:\bbut\b|\bto (?:be|eq|match|have|contain|throw|deep)|\bgot\b)"
                r"|Value of: |Expected equality|Failed asserting|match \(=\) failed|\*\*error:",
         contains=(r"panicked at ", r"Assertion(?:Error|Failed\w*)(?![(\w])", r"XCTAssert\w* failed",
                   r"ComparisonFailure")),
    TEST_NAME,
    TRACEBACK,
    # `Failures:`, `* What went wrong:`, `CMake Error at a.cmake:3 (b):`
    Rule("the start of an error report", Role.HEADING, 0.75,
         starts=r"(?:=+ )?(?i:failures|errors|failed tests|failing tests|tests in error|failed examples)"
                r"(?::| =+$)|There (?:was|were) \d+ (?:fail|error)|\* What went wrong|CMake Error|ERROR in "
                r"|The following .{0,60}(?i:fail|not |unmet)|Offenses:|Debugger entered|Undefined symbols"
                r"|Your requirements could not|Summary of (?:all )?[Ff]ail|-- [A-Z ]{5,40} -{5}"
                r"|Error detected while|Warning, treated as error|COMPILATION ERROR|Failed to compile"
                r"|Testing failed:|Failing Scenarios:|Failed example:|Quitting from lines"
                r"|Test Summary Report|\* checking .{1,100} WARNING$|Changes not staged"
                r"|(?i:issues|problems|violations|broken links|dead links)(?i: found)?\W{0,5}$"),
    # `ValueError: …`, `Caused by: java.io.IOException: …`, `a.rb:3:in 'b': boom (RuntimeError)`
    Rule("an exception", Role.ERROR, 0.8,
         starts=r"Caused by: |Uncaught |Unhandled (?i:exception|rejection)|Exception in thread "
                r"|[\w.$:\\]{1,150}(?:Error|Exception|Failure)(?: \[\w+\])?(?::|$| :)|(?:\w+ )?Exception: "
                rf"|{_FILE}:\d+:in [`'][^']*+': |Error in .{{1,200}} :"),
    Rule("RSpec's failing line, which an exception may follow", Role.ERROR, 0.75, starts=r"Failure/Error: "),
    # `No matching distribution found for a`, `sh: 1: a: not found`, `Could not find artifact a:b`
    Rule("something is missing, or cannot be fetched", Role.ERROR, 0.8,
         starts=r"E: |Can't locate |g?make(?:\[\d+\])?: \*\*\* |CONFLICT \(|ERESOLVE|Failed to execute goal"
                r"|Bundler could not find|Could not find (?:gem|\S+ in any)|No \w+file found",
         contains=(r": not found$",),
         phrases="command not found|no matching distribution|no matching version|could not find a version"
                 "|could not find artifact|could not resolve dep|could not transfer artifact"
                 "|unable to locate package|cannot find module|cannot find package|no module named"
                 "|is not recognized as|version solving failed|unable to resolve dep"),
    # `Setting build status to UNSTABLE since …`, `Coverage for lines (71%) does not meet global threshold`
    Rule("a quality gate", Role.ERROR, 0.8,
         starts=r"Setting build status to (?:UNSTABLE|FAIL)|Pipeline aborted due to quality gate",
         phrases="quality gates have been missed|quality gate failed|does not meet global threshold"
                 "|coverage checks have not been met|is less than fail-under"),
    # `error: …`, `fatal: …`, `configure: error: …`, `curl: (22) …`
    Rule("a tool's error message", Role.ERROR, 0.7,
         starts=r"(?:[\w./+-]{1,80}+: ){0,2}(?:\*\*\* ?|[│>-]{1,2} )?"
                r"(?:[Ee]rror|ERROR|[Ff]atal(?: [Ee]rror)?|FATAL)(?: ?:|!| [-|]| \w)"
                r"|curl: \(\d+\)|\[!\] |An error (?:occur|has occ)"),
    FINDING,
    # `404 https://a.test/gone`, `https://a.test/gone → Status: 404`
    Rule("a link that is broken or has moved", Role.ERROR, 0.6,
         contains=(r"http(?<=\b[345]\d\d http)s?://", r"http(?<=\b[345]\d\d\] http)s?://",
                   r"://\S{1,300}+ .{0,20}\b(?:40[0-4]|410|50[0-4])\b(?![.,]?\d| ?[kKM]?B)")),
    Rule("a common reason", Role.SUSPECT, 0.5,
         phrases="no such file|permission denied|not found|timed out|connection refused|connection reset"
                 "|does not exist|access denied|unauthorized|broken link|dead link|not formatted|mismatch"
                 "|did not match|does not match|does not meet|exceeds the"),
    Rule("a word for failure", Role.SUSPECT, 0.35,
         starts=r"No \w+ (?:\w+ )?(?:found|available)|(?i:expected|actual|received|got|want):",
         contains=(r"rror(?<=[Ee]rror)(?<![\w-].rror)(?:s|ed)?(?![\w./=-])", r"ERROR\b", r"Error[:( ]",
                   r"ail(?<=[Ff]ail)(?<![\w-].ail)(?:ed|ures?|s|ing)?(?![\w/=-])", r"FAIL",
                   r"xception(?![\w./=-])"),
         phrases="could not |couldn't |cannot |can't |unable to |invalid |unexpected |undefined |unknown "
                 "|missing |fatal|crashed|aborted|exceeded|not available|unavailable|not supported"
                 "|unsupported|denied|unrecognized|not installed|not allowed|must be |violation|conflict"
                 "|incompatible|illegal"),
)
# fmt: on

RULES = (*_COURSE, *_BOILERPLATE, *_NOT_CAUSES, *_ERRORS)

# These are given to lines by other means than the patterns above.
OWN_ERROR = Rule("one of the repository's `error_patterns`", Role.ERROR, 50)
OWN_INFRASTRUCTURE = Rule("one of the repository's `infrastructure` patterns", Role.ERROR, 1)
OWN_NOISE = Rule("one of the repository's `noise_patterns`", Role.PROGRESS)
REASON = Rule("Gradle's reason, under `* What went wrong:`", Role.ERROR, 0.7)
TAGGED_ERROR = Rule("a line that is tagged as an error", Role.ERROR, 0.55)
POST_AFTER_SUCCESS = Rule("post actions that follow no sign of failure", Role.BOILERPLATE, is_shown=False)
COUNTER = Rule("a line that comes again and again with other numbers", Role.PROGRESS)
PLAIN = Rule("any other line", Role.PLAIN)
