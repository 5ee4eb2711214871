globalWhiteRemoteAddresses:

accounts:
  - accessKey: shop-services
    secretKey: shop-secret
    whiteRemoteAddress:
    admin: false
    defaultTopicPerm: DENY
    defaultGroupPerm: SUB
    topicPerms:
      - orders=PUB|SUB
  - accessKey: on-call
    secretKey: on-call-secret
    admin: true
