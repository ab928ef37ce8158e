"""Records a request, authorises it, pins its commit and makes the first attempt on Jenkins.

`dispatch` leads a message through four steps:

1. `intake` records the event as a request.
2. `view` reads the pull request and its records into an immutable `SubjectView`.
3. `commands` or `events` turns that view into an immutable `Decision`, or raises a refusal. `selection`
   says which pipelines it is for, and `planning` makes their runs.
4. `transaction` applies the decision and saves it. A question or a refusal is saved by `outsiders`.
"""
