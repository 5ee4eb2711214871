package escrow.clients.support;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.SerializeType;

/** Watches a client's traffic, to show that a test took the path it is named for. It also picks the header encoding. */
public final class Tap implements RPCHook {
  public record Exchange(String address, int code, RemotingCommand response) {}

  private final SerializeType encoding;
  private final List<Integer> codes = new CopyOnWriteArrayList<>();
  private final List<Exchange> exchanges = new CopyOnWriteArrayList<>();
  private final Set<Integer> blocked = ConcurrentHashMap.newKeySet();

  public Tap() {
    this(SerializeType.JSON);
  }

  public Tap(SerializeType encoding) {
    this.encoding = encoding;
  }

  /** Of the requests in both directions. */
  public List<Integer> codes() {
    return codes;
  }

  /** The answered requests with this code. */
  public List<Exchange> exchanges(int code) {
    return exchanges.stream().filter(exchange -> exchange.code() == code).toList();
  }

  /** From now on, requests with this code fail before they leave the client. */
  public void block(int code) {
    blocked.add(code);
  }

  @Override
  public void doBeforeRequest(String address, RemotingCommand request) {
    if (blocked.contains(request.getCode())) throw new IllegalStateException("blocked by the test");
    request.setSerializeTypeCurrentRPC(encoding);
    codes.add(request.getCode());
  }

  @Override
  public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {
    if (response != null) exchanges.add(new Exchange(address, request.getCode(), response));
  }
}
