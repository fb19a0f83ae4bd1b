import nock from "nock";

// Any request that would leave this machine fails the test that made it.
nock.disableNetConnect();
nock.enableNetConnect(/^127\.0\.0\.1(:\d+)?$/);
