import multiprocessing

ORDERS = "Order,Email,Status,Total\n" + "".join(
    f"{1000 + n},c{n}@example.com,pending,{n + 1}.00\n" for n in range(4)
)


def test_workers_forked_from_a_warm_shop_each_read_their_own_customers_order(any_shop):
    any_shop.load(ORDERS, "--currency", "PLN")
    any_shop.order("1000", "c0@example.com")

    def work(n):
        for _ in range(50):
            assert any_shop.order(f"{1000 + n}", f"c{n}@example.com")["order_id"] == f"{1000 + n}"

    workers = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
        worker.kill()

    assert [worker.exitcode for worker in workers] == [0] * 4
    assert any_shop.order("1000", "c0@example.com")["order_id"] == "1000"
