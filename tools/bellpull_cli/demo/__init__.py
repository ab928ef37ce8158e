"""`bellpull demo`: the deployed stack between a stand-in GitHub and a stand-in Jenkins."""
