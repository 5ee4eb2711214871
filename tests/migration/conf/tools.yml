accessKey: on-call
secretKey: on-call-secret
