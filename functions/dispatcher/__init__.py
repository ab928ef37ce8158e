"""Records a request, authorises it, pins its commit and makes the first attempt on Jenkins."""
