package escrow.clients.support;

import java.util.List;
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

  @Override
  public void doBeforeRequest(String address, RemotingCommand request) {
    request.setSerializeTypeCurrentRPC(encoding);
    codes.add(request.getCode());
  }

  @Override
  public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {
    if (response != null) exchanges.add(new Exchange(address, request.getCode(), response));
  }
}
